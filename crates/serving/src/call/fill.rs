//! Rows that a caller converts itself, straight into a call's buffers.

use skewless_core::Batch;

use super::Call;

impl Call<'_> {
    /// The call's rows, emptied: a column for each of the endpoint's fields, for the caller to fill.
    pub fn empty_rows(&mut self) -> &mut Batch {
        let given = &mut self.workspace().given;
        given.clear();
        given
    }
}
