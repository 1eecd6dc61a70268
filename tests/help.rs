//! `--help`, and completions.

use std::process::Command;

use crate::support::{Sandbox, finish};

#[test]
fn every_command_has_an_example_of_itself_that_parses() {
    let (sandbox, mut pending) =
        (Sandbox::empty(), vec![(String::new(), skewless_cli::command_line())]);
    while let Some((path, command)) = pending.pop() {
        pending.extend(
            command
                .get_subcommands()
                .map(|sub| (format!("{path}{} ", sub.get_name()), sub.clone())),
        );
        let help = sandbox.ok(&format!("{path}--help"));
        let example = help
            .lines()
            .find_map(|line| line.strip_prefix("Example: skewless "))
            .unwrap_or_else(|| panic!("`{path}` has none"));
        assert!(format!("{example} ").starts_with(&path), "{example}");
        let words = sandbox.command(example);
        skewless_cli::command_line()
            .no_binary_name(true)
            .try_get_matches_from(words.get_args())
            .unwrap();
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::empty();
    let script = sandbox.ok("completions bash");
    let complete = |words: &str| {
        let call = format!(
            r#"COMP_WORDS=(skewless {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _skewless skewless "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        sandbox.write("try.bash", format!("{script}\n{call}"));
        finish(Command::new("bash").arg(sandbox.path("try.bash"))).stdout
    };
    assert_eq!([complete("pu"), complete("publish --pr")], ["publish push\n", "--prune\n"]);
    assert!(sandbox.ok("completions zsh").starts_with("#compdef skewless"));
}
