//! The report of `cluster`: a contact sheet for each hand.

use super::picture::Size;
use super::{Card, Finding, MOST_PICTURED, Report, Section};
use crate::features::thinned;
use crate::gallery::{Hands, Page};

/// However many hands there are, a sheet has room for so many pages.
const LEAST_ON_A_SHEET: usize = 3;
/// A sheet names so many of the pages that it has no room to show.
const MOST_NAMED: usize = 500;

impl Report {
    /// Adds a sheet for each hand, and one of the pages that are alone.
    pub fn add_hands(&mut self, hands: &Hands) {
        self.facts.push(("Hands", hands.groups.len().to_string()));
        self.facts.push(("Alone", hands.alone.len().to_string()));
        let sizes = || hands.groups.iter().chain([&hands.alone]).map(Vec::len);
        let fits =
            |&room: &usize| sizes().map(|size| size.min(room)).sum::<usize>() <= MOST_PICTURED;
        let room =
            (LEAST_ON_A_SHEET..=MOST_PICTURED).take_while(fits).last().unwrap_or(LEAST_ON_A_SHEET);

        for (pages, number) in hands.groups.iter().zip(1..) {
            self.add(sheet(&format!("Hand {number}"), pages, room));
        }
        if !hands.alone.is_empty() {
            let finding = hands.withheld.map(|why| Finding::withheld("Not grouped", why));
            self.add(Section { finding, ..sheet("Alone", &hands.alone, room) });
        }
    }
}

/// Shows pages from all through a hand, and names the others.
fn sheet(name: &str, pages: &[Page], room: usize) -> Section {
    let shown: Vec<&Page> = thinned(&pages.iter().collect::<Vec<_>>(), room).collect();
    let others = pages.iter().filter(|page| !shown.contains(page)).take(MOST_NAMED);
    Section {
        heading: format!("{name}: {} page{}", pages.len(), if pages.len() == 1 { "" } else { "s" }),
        cards: shown.iter().map(|page| Card::new(&page.source, "", &page.labels)).collect(),
        others: others.map(|page| page.source.clone()).collect(),
        size: Size::Small,
        ..Section::default()
    }
}
