//! The tokens that a one-file follow-up sends, against the first review of a 20-file change.
//! Three loopback engines count a token for each four bytes of prompt.

#[allow(dead_code, unused_imports)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::{Models, World, finding, review};

const FILES: usize = 20;

/// `functions` functions of six lines, each calling a helper that every module shares.
fn module(index: usize, functions: usize) -> String {
    let function = |number| {
        format!(
            "\n\ndef report_{index}_{number}(rows, limit):\n    kept = [row for row in rows if row.total > limit]\n    \
             total = sum(row.total for row in kept)\n    return format_amount(total / len(kept))  # {index}.{number}\n"
        )
    };
    format!("from shop.money import format_amount\n{}", (0..functions).map(function).collect::<String>())
}

fn main() {
    for functions in [3, 5, 8] {
        let (lines, first, second) = measure(functions);
        println!(
            "{lines} lines: first review {first} tokens, follow-up {second} tokens, {:.1}%",
            100.0 * second / first
        );
    }
}

/// For a change that adds `added` functions to each file: its lines, and the tokens of both reviews.
fn measure(added: usize) -> (usize, f64, f64) {
    let world = World::new();
    let path = |index| format!("shop/report_{index}.py");
    world.write("shop/money.py", "def format_amount(cents):\n    return f\"{cents / 100:.2f}\"\n");
    for (functions, branch) in [(3, "main"), (3 + added, "topic")] {
        world.git(&["checkout", "-q", "-B", branch]);
        for index in 0..FILES {
            world.write(&path(index), module(index, functions));
        }
        world.commit("Add reports");
    }

    // One engine finds a defect in every fifth file, so that cross-examination is counted too.
    let models = Models::seat(&world, &["a", "b", "c"]);
    models.on("a", "review", move |asked| {
        let defect = |index| finding(json!({"path": path(index), "quote": format!("len(kept))  # {index}.4")}));
        let sent = (0..FILES).step_by(5).filter(|index| asked.files().contains(&path(*index).as_str()));
        review(asked, &sent.map(defect).collect::<Vec<Value>>(), 4)
    });
    let tokens = || world.review(&[])["usage"]["input_tokens"].as_f64().unwrap();
    let first = tokens();
    world.write(&path(0), module(0, 3 + added).replace("> limit", ">= limit")).commit("Include the limit");
    (FILES * added * 6, first, tokens())
}
