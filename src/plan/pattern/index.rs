//! Finds the few rules that can match a path without looking at the others.

/// Values filed under paths. The root is the empty path.
#[derive(Clone, Default)]
pub(in crate::plan) struct PathIndex<T> {
    sorted: Vec<(Box<[u8]>, T)>,
}

impl<'a, T> FromIterator<(&'a str, T)> for PathIndex<T> {
    fn from_iter<I: IntoIterator<Item = (&'a str, T)>>(entries: I) -> Self {
        let owned = |(path, value): (&str, T)| (Box::from(path.as_bytes()), value);
        let mut sorted: Vec<(Box<[u8]>, T)> = entries.into_iter().map(owned).collect();
        sorted.sort_by(|a, b| a.0.cmp(&b.0));
        Self { sorted }
    }
}

impl<T: Copy> PathIndex<T> {
    pub fn at(&self, path: &[u8]) -> impl Iterator<Item = T> {
        self.starting_at(path)
            .iter()
            .take_while(move |(key, _)| **key == *path)
            .map(|&(_, value)| value)
    }

    pub fn at_or_above(&self, path: &[u8]) -> impl Iterator<Item = T> {
        let slashes = (0..path.len()).filter(|&at| path[at] == b'/');
        let whole = (!path.is_empty()).then_some(path.len());
        let ends = [0].into_iter().chain(slashes).chain(whole);
        ends.flat_map(|end| self.at(&path[..end]))
    }

    pub fn below(&self, dir: &[u8]) -> impl Iterator<Item = T> {
        let prefix = match dir {
            [] => Vec::new(),
            _ => [dir, b"/"].concat(),
        };
        self.starting_at(&prefix)
            .iter()
            .skip_while(|(key, _)| key.is_empty())
            .take_while(move |(key, _)| key.starts_with(&prefix))
            .map(|&(_, value)| value)
    }

    fn starting_at(&self, path: &[u8]) -> &[(Box<[u8]>, T)] {
        &self.sorted[self.sorted.partition_point(|(key, _)| **key < *path)..]
    }
}
