//! Average linkage along a graph's links, strongest first.
//!
//! Joining two groups never makes their mean strength to a third exceed both of theirs. So a link whose ends have changed
//! can wait in the queue under its old strength, and is measured again only when its turn comes.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, HashSet};

use crate::Result;

/// A group is measured by at most this many of its pages.
const DELEGATES: usize = 8;

/// The mean strength at which two groups are one hand.
#[derive(Debug, Clone, Copy)]
pub struct Threshold {
    scale: f32,
}

impl Threshold {
    /// What any two groups need, and what is added for a single pair, whose strength has not been averaged.
    const GROUPS: f32 = 3.9;
    const PAIR: f32 = 0.7;
    /// The gallery for which those hold.
    const PAGES: f32 = 300.0;

    /// The best of `pages` chance scores grows as the root of their number's logarithm, and so does the threshold.
    pub fn among(pages: usize) -> Self {
        Self { scale: (pages as f32).log(Self::PAGES).sqrt() }
    }

    /// No weaker link joins anything.
    pub fn least(self) -> f32 {
        self.scale * Self::GROUPS
    }

    fn over(self, pairs: usize) -> f32 {
        self.least() + self.scale * Self::PAIR / pairs as f32
    }
}

/// A proposal to join the groups of two pages.
#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub strength: f32,
    pub pages: [usize; 2],
    /// The [`Group::stamp`]s that the strength was measured on.
    stamps: [usize; 2],
}

impl Link {
    /// The link between two single pages.
    pub fn new(a: usize, b: usize, strength: f32) -> Self {
        let pages = [a.min(b), a.max(b)];
        Self { strength, pages, stamps: pages }
    }
}

impl Ord for Link {
    fn cmp(&self, other: &Self) -> Ordering {
        self.strength.total_cmp(&other.strength).then(other.pages.cmp(&self.pages))
    }
}

impl PartialOrd for Link {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Link {}

/// What a group's lowest page knows of it.
struct Group {
    /// Its lowest pages: a random few, which seldom change once the group is large.
    delegates: Vec<usize>,
    /// Names this set of delegates.
    stamp: usize,
    /// What it takes to join it, if that is more than the threshold.
    floor: f32,
}

/// Pages, numbered from 0, in disjoint groups.
pub struct Groups {
    /// Leads to the lowest page of the group.
    parents: Vec<usize>,
    groups: Vec<Group>,
    next_stamp: usize,
    threshold: Threshold,
}

impl Groups {
    /// Every page alone, each with the least strength at which it may be joined.
    pub fn new(floors: Vec<f32>, threshold: Threshold) -> Self {
        let pages = floors.len();
        let alone = |(page, floor)| Group { delegates: vec![page], stamp: page, floor };
        let groups = floors.into_iter().enumerate().map(alone).collect();
        Self { parents: (0..pages).collect(), groups, next_stamp: pages, threshold }
    }

    /// Joins linked groups while their `mean` strength is enough, and says whether any were.
    pub fn join(
        &mut self,
        links: Vec<Link>,
        mean: impl Fn(&[usize], &[usize]) -> Result<f32>,
    ) -> Result<bool> {
        let mut queue = BinaryHeap::from(links);
        let (mut measured, mut waiting) = (HashSet::new(), Vec::new());
        let (mut joins, mut joins_when_queued) = (0, 0);
        while let Some(link) = queue.pop() {
            let [a, b] = link.pages.map(|page| self.root(page));
            let pages = [a.min(b), a.max(b)];
            let [first, second] = pages.map(|root| &self.groups[root]);
            let stamps = [first.stamp, second.stamp];
            let needed = self.threshold.over(first.delegates.len() * second.delegates.len());
            let needed = needed.max(first.floor).max(second.floor);
            match (a != b, stamps == link.stamps) {
                (true, true) if link.strength >= needed => {
                    self.merge(pages);
                    joins += 1;
                }
                // It may yet be enough, once its groups have grown.
                (true, true) => waiting.push(link),
                (true, false) if measured.insert(stamps) => {
                    let strength = mean(&first.delegates, &second.delegates)?;
                    if strength >= self.threshold.least() {
                        queue.push(Link { strength, pages, stamps });
                    }
                }
                _ => {}
            }
            if queue.is_empty() && joins > joins_when_queued {
                joins_when_queued = joins;
                queue.extend(waiting.drain(..));
            }
        }
        Ok(joins > 0)
    }

    /// The pages of each group, all in rising order.
    pub fn members(&mut self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.parents.len()];
        (0..members.len()).for_each(|page| members[self.root(page)].push(page));
        members.retain(|group| !group.is_empty());
        members
    }

    fn root(&mut self, mut page: usize) -> usize {
        while self.parents[page] != page {
            self.parents[page] = self.parents[self.parents[page]];
            page = self.parents[page];
        }
        page
    }

    fn merge(&mut self, [kept, gone]: [usize; 2]) {
        self.parents[gone] = kept;
        let floor = self.groups[kept].floor.max(self.groups[gone].floor);
        self.groups[kept].floor = floor;
        let mut delegates = std::mem::take(&mut self.groups[gone].delegates);
        delegates.extend(&self.groups[kept].delegates);
        delegates.sort_unstable();
        delegates.truncate(DELEGATES);
        if delegates != self.groups[kept].delegates {
            self.groups[kept] = Group { delegates, stamp: self.next_stamp, floor };
            self.next_stamp += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Groups `pages` whose strengths are 0 but for those listed, which are also the links.
    fn grouped(pages: usize, strengths: &[(usize, usize, f32)]) -> Vec<Vec<usize>> {
        let mean = |a: &[usize], b: &[usize]| {
            let between = strengths.iter().filter(|(i, j, _)| {
                a.contains(i) && b.contains(j) || a.contains(j) && b.contains(i)
            });
            Ok(between.map(|link| link.2).sum::<f32>() / (a.len() * b.len()) as f32)
        };
        let mut groups = Groups::new(vec![0.0; pages], Threshold::among(300));
        groups
            .join(strengths.iter().map(|&(a, b, it)| Link::new(a, b, it)).collect(), mean)
            .unwrap();
        groups.members()
    }

    #[test]
    fn one_strong_link_does_not_chain_two_hands() {
        assert_eq!(grouped(4, &[(0, 1, 9.0), (2, 3, 9.0), (1, 2, 8.0)]), [[0, 1], [2, 3]]);
    }

    #[test]
    fn a_strength_too_weak_for_one_pair_is_enough_as_a_mean_of_four() {
        assert_eq!(grouped(2, &[(0, 1, 4.2)]), [[0], [1]]);
        let across = [(0, 2, 4.2), (0, 3, 4.2), (1, 2, 4.2), (1, 3, 4.2)];
        assert_eq!(
            grouped(4, &[&across[..], &[(0, 1, 9.0), (2, 3, 9.0)]].concat()),
            [[0, 1, 2, 3]]
        );
    }

    #[test]
    fn a_floor_holds_back_a_link_that_passes_the_threshold() {
        let mut groups = Groups::new(vec![10.0, 10.0, 0.0], Threshold::among(300));
        groups.join(vec![Link::new(0, 1, 11.0), Link::new(1, 2, 9.0)], |_, _| Ok(9.0)).unwrap();
        assert_eq!(groups.members(), [vec![0, 1], vec![2]]);
    }

    #[test]
    fn a_large_hand_is_measured_only_a_few_times_a_page() {
        let (pages, measures) = (5000, Cell::new(0));
        let links = (0..pages).flat_map(|page| {
            [1, 37, 611].map(|step| Link::new(page, (page * 7 + step) % pages, 9.0))
        });
        let mean = |_: &[usize], _: &[usize]| {
            measures.set(measures.get() + 1);
            Ok(8.0)
        };
        let mut groups = Groups::new(vec![0.0; pages], Threshold::among(pages));
        groups.join(links.collect(), mean).unwrap();
        assert_eq!(groups.members().len(), 1);
        assert!(measures.get() < 20 * pages, "{}", measures.get());
    }
}
