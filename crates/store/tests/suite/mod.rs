//! What every back end must do, and the means to test it.

pub mod cell;
pub mod conformance;
pub mod exact;
mod reference;
pub mod table;
mod workload;

use skewless_core::plan::Plan;
use skewless_core::{Read, Result};
use skewless_store::online::Backend;

/// An empty online store, and one reader of it that lasts between requests.
pub trait Store: Send + Sync + Sized {
    fn backend(&self) -> &dyn Backend;

    /// The same store with a new reader, as another process would have it.
    fn reopen(&self) -> Self;

    /// One request. A reader is always given the same plan.
    fn answer(&mut self, plan: &Plan, reads: &mut [Read]) -> Result<()>;
}

/// Declares a test for each part of the suite. `$open` gives a guard to keep, and a [`Store`].
#[macro_export]
macro_rules! conformance {
    ($open:expr) => {
        $crate::conformance!($open;
            static_tables_agree_with_the_reference,
            composite_and_long_keys_agree_with_the_reference,
            late_and_repeated_rows_agree_with_the_reference,
            busy_keys_agree_with_the_reference,
            wide_rows_agree_with_the_reference,
            trimmed_tables_answer_from_their_horizon_on,
            trimmed_busy_keys_answer_from_their_horizon_on,
            views_agree_with_the_reference,
            a_key_goes_whole_once_it_has_expired,
            a_trim_drops_old_rows_but_not_a_quiet_keys_last,
            an_unpublished_or_mismatched_table_is_an_error_until_it_is_published,
            a_staged_generation_is_unseen_until_its_switch,
            of_two_racing_publishes_one_wins_whole,
            a_commit_from_a_stale_head_changes_nothing,
            a_key_is_read_without_a_write_and_removed_with_its_root,
            a_time_more_than_a_day_ahead_is_refused,
            reads_that_race_pushes_see_each_acknowledged_one_whole,
            reads_that_race_publishes_see_one_generation
        );
    };
    ($open:expr; $($test:ident),*) => {$(
        #[test]
        fn $test() {
            let (_guard, store) = $open;
            $crate::suite::conformance::$test(store);
        }
    )*};
}
