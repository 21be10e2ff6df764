//! Sets of nodes, as bitmaps.

use crate::NodeIndex;

const WORD: usize = u64::BITS as usize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeSet {
    /// Never ends in a zero, so equal sets compare equal.
    words: Vec<u64>,
}

/// The number of the word that holds `node`, and its bit there.
pub(crate) fn locate(node: NodeIndex) -> (usize, u64) {
    (node / WORD, 1 << (node % WORD))
}

/// The nodes whose `bits` are set in the word numbered `word`.
pub(crate) fn members(word: usize, mut bits: u64) -> impl Iterator<Item = NodeIndex> + Clone {
    std::iter::from_fn(move || {
        let lowest = bits.trailing_zeros() as usize;
        bits &= bits.checked_sub(1)?;
        Some(word * WORD + lowest)
    })
}

impl NodeSet {
    pub fn insert(&mut self, node: NodeIndex) {
        let (word, bit) = locate(node);
        self.grow(word + 1);
        self.words[word] |= bit;
    }

    pub fn remove(&mut self, node: NodeIndex) {
        let (word, bit) = locate(node);
        if let Some(bits) = self.words.get_mut(word) {
            *bits &= !bit;
            self.trim();
        }
    }

    pub(crate) fn set(&mut self, node: NodeIndex, is_member: bool) {
        if is_member { self.insert(node) } else { self.remove(node) }
    }

    pub fn contains(&self, node: NodeIndex) -> bool {
        let (word, bit) = locate(node);
        self.word(word) & bit != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeIndex> + Clone + '_ {
        self.words.iter().enumerate().flat_map(|(word, bits)| members(word, *bits))
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn len(&self) -> usize {
        self.words.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    pub fn union_with(&mut self, other: &Self) {
        self.grow(other.words.len());
        self.words.iter_mut().zip(&other.words).for_each(|(bits, others)| *bits |= others);
    }

    pub fn intersect_with(&mut self, other: &Self) {
        self.words.iter_mut().enumerate().for_each(|(word, bits)| *bits &= other.word(word));
        self.trim();
    }

    pub fn subtract(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(bits, others)| *bits &= !others);
        self.trim();
    }

    /// Removes and returns those that are also in `other`.
    pub fn take(&mut self, other: &Self) -> Self {
        let mut common = self.clone();
        common.intersect_with(other);
        self.subtract(other);
        common
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.words.iter().zip(&other.words).any(|(bits, others)| bits & others != 0)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.words.iter().enumerate().all(|(word, bits)| bits & !other.word(word) == 0)
    }

    pub(crate) fn word(&self, word: usize) -> u64 {
        self.words.get(word).copied().unwrap_or(0)
    }

    /// The nodes that are in both sets, in order.
    pub(crate) fn common<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = NodeIndex> + Clone + 'a {
        self.words.iter().zip(&other.words).enumerate().flat_map(|(word, (bits, others))| members(word, bits & others))
    }

    fn grow(&mut self, words: usize) {
        if self.words.len() < words {
            self.words.resize(words, 0);
        }
    }

    fn trim(&mut self) {
        while self.words.pop_if(|bits| *bits == 0).is_some() {}
    }
}

impl FromIterator<NodeIndex> for NodeSet {
    fn from_iter<I: IntoIterator<Item = NodeIndex>>(nodes: I) -> Self {
        let mut set = Self::default();
        set.extend(nodes);
        set
    }
}

impl Extend<NodeIndex> for NodeSet {
    fn extend<I: IntoIterator<Item = NodeIndex>>(&mut self, nodes: I) {
        nodes.into_iter().for_each(|node| self.insert(node));
    }
}
