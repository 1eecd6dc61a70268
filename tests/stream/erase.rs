//! `erase` removes dead letters, and its values stay out of the table and the letters from then on.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::project::*;
use crate::support::Sandbox;

fn bad_click(user: i64) -> String {
    json!({ "user": user, "at": "2020-01-01T00:00:00Z", "amount": "cheap" }).to_string()
}

fn offsets(sandbox: &Sandbox) -> Value {
    dead_letters(sandbox, "clicks").iter().map(|letter| letter["offset"].clone()).collect()
}

#[test]
fn the_letters_that_hold_an_erased_value_go_and_no_more_are_written() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    let of_user = click(5).replace("\"user\":1", "\"user\":77");
    let messages = [
        bad_click(77),
        bad_click(770),
        r#"{"user": 77, "at""#.to_owned(),
        // Another column's 77 is another value.
        r#"{"user": 2, "amount": 77}"#.to_owned(),
        of_user,
        click(4),
    ];
    cluster.send("clicks", messages.iter().map(|message| (0, message)));
    assert_eq!(pick(&catch_up(&sandbox, ""), ["events", "dead_letters"]), json!([2, 4]));

    assert_eq!(sandbox.json("erase user=77")["dead_letters"], 2);
    assert_eq!(offsets(&sandbox), json!([1, 3]));
    cluster.send("clicks", messages.iter().map(|message| (0, message)));
    assert_eq!(pick(&catch_up(&sandbox, ""), ["events", "erased"]), json!([1, 1]));
    assert_eq!(offsets(&sandbox), json!([1, 3, 7, 9]));
    assert_holds(&sandbox, (2, 8));
}

#[test]
fn a_letter_goes_if_the_value_is_in_its_key() {
    let cluster = Cluster::with_topic("clicks", 1);
    let topic = "topic = { name = 'clicks', key = 'text' }";
    let sandbox = published(&cluster, &CLICKS.replace("topic = \"clicks\"", topic));
    cluster.send_keyed("clicks", [("7", Some("{}")), ("8", Some("{}"))]);
    catch_up(&sandbox, "--accept-dead-letters");
    assert_eq!(sandbox.json("erase user=7")["dead_letters"], 1);
    cluster.send_keyed("clicks", [("7", Some("{}"))]);
    catch_up(&sandbox, "--accept-dead-letters");
    assert_eq!(offsets(&sandbox), json!([1]));
}

#[test]
fn the_file_of_a_killed_replay_keeps_its_count_of_lines() {
    let cluster = Cluster::with_topic("clicks", 1);
    let sandbox = published(&cluster, CLICKS);
    let letter = |offset: i64, value: String| {
        format!(
            "{}\n",
            json!({ "topic": "clicks", "partition": 0, "offset": offset, "value": value })
        )
    };
    let (path, kept) = (".skewless/dead-letters/clicks.replaying-1", letter(1, click(4)));
    sandbox.write(path, letter(0, bad_click(77)) + &kept);
    assert_eq!(sandbox.json("erase user=77")["dead_letters"], 1);
    assert_eq!(sandbox.read(path), format!("\n{kept}"));
    let counts = sandbox.json("stream --replay")["streams"][0].take();
    assert_eq!(pick(&counts, ["events", "dead_letters"]), json!([1, 0]));
    assert_holds(&sandbox, (1, 4));
}

#[test]
fn a_letter_goes_for_a_value_inside_an_object() {
    let cluster = Cluster::with_topic("clicks", 1);
    let model = "\n[models.nested]\nrequest = { card = { type = 'int', path = 'payment.card.id' } }\nfeatures = ['card']";
    let sandbox = published(&cluster, &format!("{CLICKS}{model}"));
    let letter = |id: u8| (0, json!({ "payment": { "card": { "id": id } } }).to_string());
    cluster.send("clicks", [letter(7), letter(8)]);
    catch_up(&sandbox, "--accept-dead-letters");
    assert_eq!(sandbox.json("erase card=7")["dead_letters"], 1);
    assert_eq!(offsets(&sandbox), json!([1]));
}
