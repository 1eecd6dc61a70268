//! The lazy streams that stages are made of.

use std::iter;

use skewless_core::Result;

/// What flows into and out of a stage. It is computed as it is pulled.
pub type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// A stage that holds something back between the items of its input.
pub(crate) trait Operator<Input>: Send + 'static {
    type Output: Send + 'static;

    fn take(&mut self, input: Input) -> Result<Vec<Self::Output>>;

    fn finish(&mut self) -> Result<Vec<Self::Output>>;
}

pub(crate) fn operate<T: Send + 'static, O: Operator<T>>(
    items: Stream<T>,
    mut operator: O,
) -> Stream<O::Output> {
    let ended = items.map(|item| item.map(Some)).chain([Ok(None)]);
    flat_map(ended, move |item| match item {
        Some(item) => operator.take(item).map(listed),
        None => operator.finish().map(listed),
    })
}

/// Replaces each item by a stream.
pub(crate) fn flat_map<T, U: Send + 'static>(
    items: impl Iterator<Item = Result<T>> + Send + 'static,
    mut expand: impl FnMut(T) -> Result<Stream<U>> + Send + 'static,
) -> Stream<U> {
    Box::new(items.flat_map(move |item| {
        item.and_then(&mut expand).unwrap_or_else(|error| Box::new(iter::once(Err(error))))
    }))
}

pub(crate) fn listed<T: Send + 'static>(items: Vec<T>) -> Stream<T> {
    Box::new(items.into_iter().map(Ok))
}
