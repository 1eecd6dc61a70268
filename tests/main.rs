//! End-to-end tests of the real binary that need no service and no other toolchain.

mod access;
mod add;
mod adopt;
mod arrivals;
mod audit;
mod bundles;
mod calls;
mod cases;
mod catalogue;
mod checks;
mod crashes;
mod definitions;
mod drift;
mod embedded_store;
mod error_sources;
mod expressions;
mod file_forms;
mod files;
mod fit;
mod folds;
mod formats;
mod fraud;
mod guards;
mod help;
mod http;
mod http_columnar;
mod http_explain;
mod http_stalls;
mod leaks;
mod lifecycle;
mod mask;
mod metrics;
mod names;
mod nested;
mod operations;
mod outcomes;
mod promise;
mod publish;
mod push;
mod push_log;
mod python_transforms;
mod ranking;
mod readiness;
mod reload;
mod retries;
mod rollouts;
mod rust_api;
mod simulation;
mod snapshots;
mod spill;
mod sql;
mod sql_repeatable;
mod support;
mod travel;
mod values;
mod wide_rows;
mod windows;

/// The `[online]` section for the tests that run on each store: none, for the embedded one.
const EMBEDDED: &str = "";

fn with_store(test: impl FnOnce(&str)) {
    test(EMBEDDED);
}

#[test]
fn the_lookup_cases_pass() {
    cases::run("lookups", None);
}

#[test]
fn the_derive_cases_pass() {
    cases::run("derive", None);
}

#[test]
fn the_event_cases_pass() {
    cases::run("events", None);
}

#[test]
fn the_expression_cases_pass() {
    cases::run("expressions", None);
}

#[test]
fn the_window_cases_pass() {
    cases::run("windows", None);
}

#[test]
fn the_stream_cases_pass() {
    cases::run("streams", None);
}

#[test]
fn history_and_the_server_agree_on_random_projects() {
    (0..12).for_each(|seed| promise::check(seed, EMBEDDED));
}

#[test]
fn a_killed_server_loses_no_acknowledged_push() {
    crashes::kill_during_pushes(EMBEDDED);
}

#[test]
fn a_killed_publish_leaves_no_mixed_table() {
    crashes::kill_during_publishes(EMBEDDED);
}

#[test]
fn replicas_push_into_one_history_while_it_is_published() {
    crashes::race_pushes_and_publishes(EMBEDDED);
}

#[test]
fn an_audit_tells_each_change_to_the_data_from_skew() {
    operations::audit_each_cause(EMBEDDED);
}

#[test]
fn a_hundred_swaps_and_publishes_fail_no_request() {
    operations::swap_and_publish_under_load(EMBEDDED);
}

#[test]
fn pruning_removes_only_what_nothing_needs() {
    operations::prune(EMBEDDED);
}

#[test]
fn averages_are_right_however_rows_are_cut() {
    wide_rows::averages_are_right_however_rows_are_cut(EMBEDDED);
}

#[test]
fn cut_rows_keep_their_order_and_their_numbers() {
    wide_rows::cut_rows_keep_their_order_and_their_numbers(EMBEDDED);
}

#[test]
fn one_row_may_be_heavy_up_to_a_limit() {
    wide_rows::one_row_may_be_heavy_up_to_a_limit(EMBEDDED);
}

#[test]
#[cfg(target_os = "linux")]
fn wide_rows_take_bounded_memory() {
    wide_rows::memory_stays_bounded(EMBEDDED);
}

#[test]
fn what_earlier_releases_stored_still_opens() {
    formats::assert_first_goes_on(&formats::unpack("first"));
    formats::assert_second_opens();
    formats::assert_third_opens();
    formats::assert_fourth_goes_on(&formats::unpack("fourth"));
}

#[test]
fn a_table_of_the_first_format_takes_revisions() {
    formats::assert_first_takes_revisions(&formats::unpack("first"));
}

#[test]
fn a_bundle_keeps_the_time_rule_that_it_was_fitted_with() {
    formats::assert_first_sees_rows_at_their_time();
}

#[test]
fn a_table_that_an_old_release_published_is_not_trimmed() {
    formats::assert_first_is_not_trimmed();
}

#[test]
fn a_simulation_loses_nothing_and_answers_rightly() {
    simulation::run(None, simulation::Clocks::True);
}

#[test]
fn served_is_trained_beside_pushes() {
    arrivals::served_is_trained_beside_pushes(EMBEDDED, 60);
}

#[test]
fn an_idempotency_key_holds_across_replicas_groups_and_restarts() {
    retries::a_key_holds_across_replicas_groups_and_restarts(EMBEDDED);
}
