//! A gallery's verdicts: one hand or two, which known writer, and how many hands.

use std::cmp::Reverse;
use std::collections::HashMap;

use rayon::prelude::*;

use super::{Gallery, Match, Page, Probe};
use crate::input::{Reader, Source};
use crate::matching::{
    self, Backed, Calibration, Candidate, Evidence, Query, RIVALS, Verdict, Withheld,
};
use crate::method::Run;
use crate::{Error, Result};

/// The pages of the first list that [`Gallery::compare`] scores at a time make about this many pairs.
const PAIRS_AT_ONCE: usize = 1 << 18;

/// Whether two pages are by one hand.
#[derive(Debug, Clone)]
pub struct Comparison<'a> {
    /// The two pages.
    pub pages: [&'a Probe; 2],
    /// Their plain [similarity](matching::similarities), unless one has no writing.
    pub similarity: Option<f32>,
    /// Their [strength](Calibration::compare) in this gallery; or their similarity, if it cannot be calibrated.
    pub score: Option<f32>,
    /// What that means in this gallery.
    pub verdict: Result<Verdict, Withheld>,
}

/// Which enrolled writer, if any, wrote a page.
#[derive(Debug, Clone)]
pub struct Identification {
    /// The page that was asked about.
    pub query: Probe,
    /// The likeliest writers, best first, each with their page that is most like the query.
    pub candidates: Vec<(Candidate, Match)>,
    /// Whether it is the first one's.
    pub verdict: Result<Verdict, Withheld>,
}

impl Identification {
    /// The writer, unless the page is a stranger's or there is no verdict.
    pub fn writer(&self) -> Option<&str> {
        let first = self.candidates.first().map(|(first, _)| first.writer.as_str());
        first.filter(|_| self.verdict.is_ok_and(Verdict::is_same_hand))
    }
}

/// A gallery's indexed pages, grouped by hand. Within a list, pages are in the order of their paths.
#[derive(Debug, Clone)]
pub struct Hands {
    /// The hands that have two pages or more, largest first.
    pub groups: Vec<Vec<Page>>,
    /// The pages that are like no other.
    pub alone: Vec<Page>,
    /// Why every page was left alone, if no grouping was tried.
    pub withheld: Option<Withheld>,
}

impl Gallery {
    /// Compares each page of `a` with each of `b`, in that order, and hands every pair to `then`.
    pub fn compare<'a, E: From<Error>>(
        &self,
        a: &'a [Probe],
        b: &'a [Probe],
        run: &Run,
        mut then: impl FnMut(Comparison<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (model, calibration) = (self.model()?, self.calibration(run)?);
        let calibration = calibration.as_ref().map_err(|why| *why);
        let b = Side::of(b, calibration)?;
        for a in a.chunks((PAIRS_AT_ONCE / b.pages.len().max(1)).clamp(1, 1024)) {
            if run.progress.should_stop() {
                return Err(Error::Interrupted.into());
            }
            let a = Side::of(a, calibration)?;
            let plain = matching::similarities(model, run.device, &a.vectors, &b.vectors)?;
            let strengths =
                calibration.ok().map(|it| it.compare(&a.backed, &b.backed)).transpose()?;
            for &(first, row, of_first) in &a.pages {
                for &(second, column, of_second) in &b.pages {
                    let similarity = row.zip(column).map(|place| plain[place]);
                    let strength =
                        row.zip(column).zip(strengths.as_ref()).map(|(place, all)| all[place]);
                    let verdict = of_first
                        .and(of_second)
                        .and(calibration)
                        .and_then(|it| it.same_hand(strength.ok_or(Withheld::NoWriting)?));
                    let score = strength.or(similarity);
                    then(Comparison { pages: [first, second], similarity, score, verdict })?;
                }
            }
        }
        Ok(())
    }

    /// The `top` likeliest writers of each query, among those that the gallery's labels name, and whether it is by the first.
    pub fn identify(
        &self,
        queries: &[Source],
        top: usize,
        run: &Run,
    ) -> Result<Vec<Identification>> {
        let (model, records, writers) = (self.model()?, self.records()?, self.writers()?);
        if writers.is_empty() {
            let cause = "no page has a writer; index a labels table with `path` and `writer` \
                         columns, or pass --writer-from-folder or --writer-pattern";
            return Err(Error::file(self.path(), cause));
        }
        model.method().check_enrolment(writers.len())?;
        let writers: Vec<_> = writers.iter().map(|(row, writer)| (*row, writer.as_str())).collect();
        let mut rows_by = HashMap::<&str, Vec<usize>>::new();
        writers.iter().for_each(|&(row, writer)| rows_by.entry(writer).or_default().push(row));

        let probes = self.probe(queries, run)?;
        let asked: Vec<_> = probes.iter().filter_map(Probe::as_query).collect();
        let mut ranked =
            matching::identify(model, run.device, records, &writers, &asked, top.max(1 + RIVALS))?
                .into_iter();
        let calibration = self.calibration(run)?;
        let calibration = calibration.as_ref().map_err(|why| *why);
        let standings = calibration.ok().map(|it| it.standings(&asked)).transpose()?;
        let mut standings = standings.into_iter().flatten();
        let lengths = writing_lengths(&probes)?;

        let identify = |(query, writing): (Probe, Result<f32, Withheld>)| {
            let standing = query.as_query().and_then(|_| standings.next());
            let (mut candidates, mut nearest) = (Vec::new(), Vec::new());
            if let Some(asked) = query.as_query() {
                for candidate in ranked.next().unwrap_or_default() {
                    let rows = &rows_by[candidate.writer.as_str()];
                    if let Some(hit) = matching::nearest(model, records, &asked, rows)? {
                        nearest.push(hit);
                        let page = self.page(hit.row)?;
                        candidates.push((candidate, Match { page, score: hit.score }));
                    }
                }
            }
            let leaders =
                candidates.iter().take(1 + RIVALS).map(|(it, _)| &rows_by[it.writer.as_str()]);
            let most_pages = leaders.clone().map(Vec::len).max().unwrap_or(0);
            let mut known = leaders.clone().next().cloned().unwrap_or_default();
            known.retain(|&row| Some(row) != query.own_row);
            let verdict = match (writing, calibration, standing.ok_or(Withheld::NoWriting)) {
                (Ok(writing), Ok(calibration), Ok(standing)) => calibration.same_writer(
                    standing,
                    Evidence { nearest: &nearest, most_pages, known: &known, writing },
                )?,
                (Err(why), ..) | (_, Err(why), _) | (.., Err(why)) => Err(why),
            };
            candidates.truncate(top);
            Ok(Identification { query, candidates, verdict })
        };
        probes.into_iter().zip(lengths).map(identify).collect()
    }

    /// Groups the indexed pages into hands. Labels play no part.
    pub fn cluster(&self, run: &Run) -> Result<Hands> {
        let calibration =
            Calibration::new(self.model()?, run.device, self.records()?, |_| Ok(None))?;
        let (rows, withheld) = match calibration {
            Ok(calibration) => (calibration.hands(run.progress)?, None),
            Err(why) => (Vec::new(), Some(why)),
        };
        let hand_of: HashMap<usize, usize> = (rows.iter().enumerate())
            .flat_map(|(hand, rows)| rows.iter().map(move |&row| (row, hand)))
            .collect();
        let (mut groups, mut alone) = (vec![Vec::new(); rows.len()], Vec::new());
        for page in self.indexed_pages() {
            let page = page?;
            match page.row().and_then(|row| hand_of.get(&row)) {
                Some(&hand) => groups[hand].push(page),
                None => alone.push(page),
            }
        }
        // An editor may have removed pages meanwhile.
        groups.retain(|pages| !pages.is_empty());
        groups.sort_by_cached_key(|pages| (Reverse(pages.len()), pages[0].source.clone()));
        Ok(Hands { groups, alone, withheld })
    }

    fn calibration<'a>(&'a self, run: &Run<'a>) -> Result<Result<Calibration<'a>, Withheld>> {
        let _transaction = self.catalogue.transaction()?;
        let writer_of = |row| Ok(self.page(row)?.labels.writer);
        Calibration::new(self.model()?, run.device, self.records()?, writer_of)
    }
}

/// The pages on one side of a comparison.
struct Side<'a, 'c> {
    /// Each page, its place in the other lists if it has a record, and its length of writing.
    pages: Vec<(&'a Probe, Option<usize>, Result<f32, Withheld>)>,
    vectors: Vec<&'c [u8]>,
    /// Empty without a calibration.
    backed: Vec<Backed<'c>>,
}

impl<'a: 'c, 'c> Side<'a, 'c> {
    fn of(probes: &'a [Probe], calibration: Result<&Calibration<'c>, Withheld>) -> Result<Self> {
        let asked: Vec<Query> = probes.iter().filter_map(Probe::as_query).collect();
        let mut places = 0..;
        let page = |(probe, enough): (&'a Probe, _)| {
            (probe, probe.as_query().and_then(|_| places.next()), enough)
        };
        Ok(Self {
            pages: probes.iter().zip(writing_lengths(probes)?).map(page).collect(),
            vectors: asked.iter().map(|query| &query.record.vector[..]).collect(),
            backed: calibration.map_or(Ok(Vec::new()), |it| it.backed(&asked))?,
        })
    }
}

/// The length of writing on each page, if it is enough for a verdict. A record does not say, so the scans are read.
fn writing_lengths(probes: &[Probe]) -> Result<Vec<Result<f32, Withheld>>> {
    let reader = Reader::default();
    let length = |probe: &Probe| match probe.as_query() {
        None => Ok(Err(Withheld::NoWriting)),
        Some(_) => reader.with_page(&probe.source, matching::writing_length),
    };
    probes.par_iter().map(length).collect()
}
