//! The reports of `search`, `identify` and `compare`.

use super::picture::Size;
use super::{Card, Finding, Report, Section, cause, file_name};
use crate::Result;
use crate::gallery::{Answer, Comparison, Gallery, Identification, Match, Probe};
use crate::method::Outcome;
use crate::text::rounded;

/// Matching strokes takes far longer than a verdict, so only the first pairs show them.
const MOST_WITH_STROKES: usize = 20;

impl Report {
    /// An empty report about `gallery`, for the `add_` methods to fill.
    pub fn about(title: &'static str, gallery: &Gallery) -> Result<Self> {
        let facts = vec![
            ("Gallery", file_name(gallery.path())),
            ("Pages", gallery.status()?.indexed.to_string()),
            ("Method", gallery.model()?.method().name().to_owned()),
        ];
        Ok(Self::new(title, facts))
    }

    /// Adds a query beside its hits.
    pub fn add_answer(&mut self, gallery: &Gallery, answer: &Answer) -> Result<()> {
        let card = |(Match { page, score }, rank): (&Match, usize)| {
            let is_query = page.source == answer.query.source;
            let caption = format!("{rank}{}", if is_query { ": the query itself" } else { "" });
            Card { score: Some(rounded(*score)), ..Card::new(&page.source, caption, &page.labels) }
        };
        let cards = answer.found.iter().zip(1..).map(card).collect();
        self.add(Section { cards, ..asked(gallery, &answer.query, "Query")? });
        Ok(())
    }

    /// Adds a query beside the nearest page of each candidate.
    pub fn add_identification(&mut self, gallery: &Gallery, found: &Identification) -> Result<()> {
        let cards =
            found.candidates.iter().zip(1..).map(|((candidate, Match { page, .. }), rank)| {
                let card =
                    Card::new(&page.source, format!("{rank}: {}", candidate.writer), &page.labels);
                Card { score: Some(rounded(candidate.score)), ..card }
            });
        let named = format!("Likely by {}", found.writer().unwrap_or_default());
        let section = asked(gallery, &found.query, "Query")?;
        let finding = section.finding.or(Some(Finding::of(found.verdict, &named, "None of these")));
        self.add(Section { finding, cards: cards.collect(), ..section });
        Ok(())
    }

    /// Adds two pages side by side, and their strokes that are most alike.
    pub fn add_comparison(&mut self, gallery: &Gallery, pair: &Comparison) -> Result<()> {
        let [a, b] = pair.pages;
        let (section, card) =
            (asked(gallery, a, "A")?, Card::new(&b.source, "B", &gallery.labels(b)?));
        self.add(Section {
            heading: format!("{} and {}", section.heading, file_name(&b.source.path)),
            finding: Some(Finding::of(pair.verdict, "Likely one hand", "Likely two hands")),
            cards: vec![Card { score: pair.score.map(rounded), ..card }],
            size: Size::Large,
            has_strokes: self.sections.len() < MOST_WITH_STROKES,
            ..section
        });
        Ok(())
    }
}

/// A section that holds only the page asked about.
fn asked(gallery: &Gallery, query: &Probe, caption: &str) -> Result<Section> {
    let finding = match &query.outcome {
        Outcome::Encoded(_) => None,
        Outcome::Blank => Some(Finding::withheld("No answer", "the page is blank")),
        Outcome::Failed(error) => Some(Finding::withheld("No answer", cause(error))),
    };
    Ok(Section {
        heading: file_name(&query.source.path),
        subject: Some(Card::new(&query.source, caption, &gallery.labels(query)?)),
        finding,
        ..Section::default()
    })
}
