//! A gallery's verdicts: one hand or two, which known writer, and how many hands.

use std::cmp::Reverse;
use std::collections::HashMap;

use rayon::prelude::*;

use super::{Gallery, Match, Page, Probe};
use crate::input::{Reader, Source};
use crate::matching::{self, Calibration, Candidate, RIVALS, Standing, Verdict, Withheld};
use crate::method::Run;
use crate::{Error, Result};

/// The pages of the first list that [`Gallery::compare`] scores at a time make about this many pairs.
const PAIRS_AT_ONCE: usize = 1 << 20;

/// Whether two pages are by one hand.
#[derive(Debug, Clone)]
pub struct Comparison<'a> {
    /// The two pages.
    pub pages: [&'a Probe; 2],
    /// Their plain [similarity](matching::similarities), unless one has no writing.
    pub similarity: Option<f32>,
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
        let of_b = standings(&calibration, b)?;
        let (rows_of_b, vectors_of_b) = vectors(b);
        for a in a.chunks((PAIRS_AT_ONCE / b.len().max(1)).clamp(1, 1024)) {
            let (rows_of_a, vectors_of_a) = vectors(a);
            let similarities =
                matching::similarities(model, run.device, &vectors_of_a, &vectors_of_b)?;
            for ((first, row), of_first) in a.iter().zip(rows_of_a).zip(standings(&calibration, a)?)
            {
                for ((second, column), &of_second) in b.iter().zip(&rows_of_b).zip(&of_b) {
                    let similarity = row.zip(*column).map(|place| similarities[place]);
                    let verdict = similarity.ok_or(Withheld::NoWriting).and_then(|similarity| {
                        let (first, second) = (of_first?, of_second?);
                        Ok(calibration
                            .as_ref()
                            .map_err(|why| *why)?
                            .same_hand(first, second, similarity))
                    });
                    then(Comparison { pages: [first, second], similarity, verdict })?;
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
        let standings = standings(&calibration, &probes)?;

        let identify = |(query, standing): (Probe, Result<Standing, Withheld>)| {
            let mut candidates = Vec::new();
            if let Some(asked) = query.as_query() {
                for candidate in ranked.next().unwrap_or_default() {
                    let rows = &rows_by[candidate.writer.as_str()];
                    if let Some(hit) = matching::nearest(model, records, &asked, rows)? {
                        let page = self.page(hit.row)?;
                        candidates.push((candidate, Match { page, score: hit.score }));
                    }
                }
            }
            let similarities: Vec<f32> = candidates.iter().map(|(_, page)| page.score).collect();
            let verdict = standing.and_then(|standing| {
                Ok(calibration.as_ref().map_err(|why| *why)?.same_writer(standing, &similarities))
            });
            candidates.truncate(top);
            Ok(Identification { query, candidates, verdict })
        };
        probes.into_iter().zip(standings).map(identify).collect()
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

/// How each page stands against the gallery, or why it gets no verdict.
fn standings(
    calibration: &Result<Calibration, Withheld>,
    probes: &[Probe],
) -> Result<Vec<Result<Standing, Withheld>>> {
    let asked: Vec<_> = probes.iter().filter_map(Probe::as_query).collect();
    let mut standings = match calibration {
        Ok(calibration) => calibration.standings(&asked)?.into_iter().map(Ok).collect(),
        Err(why) => vec![Err(*why); asked.len()],
    }
    .into_iter();
    // A record does not say how much writing it was made from.
    let reader = Reader::default();
    let is_enough = |probe: &Probe| reader.with_page(&probe.source, matching::has_enough_writing);
    let enough: Vec<_> =
        probes.par_iter().map(|probe| probe.as_query().map(|_| is_enough(probe))).collect();
    let standing = |enough: Option<Result<bool>>| {
        Ok(match enough.transpose()?.and_then(|enough| Some((enough, standings.next()?))) {
            Some((true, standing)) => standing,
            Some((false, _)) => Err(Withheld::LittleWriting),
            None => Err(Withheld::NoWriting),
        })
    };
    enough.into_iter().map(standing).collect()
}

/// The vectors of the pages that have one, and each page's place among them.
fn vectors(probes: &[Probe]) -> (Vec<Option<usize>>, Vec<&[u8]>) {
    let mut vectors = Vec::new();
    let places = probes.iter().map(|probe| {
        vectors.push(&probe.as_query()?.record.vector[..]);
        Some(vectors.len() - 1)
    });
    (places.collect(), vectors)
}
