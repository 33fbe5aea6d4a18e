//! The flags and JSON keys that scripts rely on. More may be added, but none of these may go.

use serde_json::Value;

use crate::shell::Shell;

#[test]
fn every_flag_is_still_offered() {
    let shell = Shell::new();
    for (command, flags) in [
        ("info", "--attrs --json --max-bytes"),
        ("show", "--slice --stats --axis --all --precision --json --field --assume --max-bytes"),
        ("diff", "--rtol --atol --member --json --field --assume --max-bytes"),
        (
            "convert",
            "--dtype --cast lossless checked round lossy --order c f --slice --member --compress --store \
             --format npy npz folder safetensors csv tsv --drop-hidden --field --assume --max-bytes",
        ),
        ("check", "--max-bytes --raw --csv --delimiter --decimal-comma --thousands --header"),
        ("check", "--no-header --skip-rows --text --encoding"),
        ("convert", "--unpickle --skip-unreadable --force --no-sync"),
        ("repair", "--dtype --shape --order --offset"),
        ("plot", "--slice --field --histogram --output"),
        ("concat", "--axis --stack --member --field --dtype --format"),
    ] {
        let help = shell.run(&format!("{command} --help"), 0);
        let words: Vec<&str> = help.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
        for flag in flags.split(' ') {
            assert!(words.contains(&flag), "`npy {command}` lacks {flag}");
        }
    }
    assert!(shell.run("--version", 0).starts_with("npy "));
    shell.run("convert @example.npy a.npz --compress=9 --order f --slice -2: --format npz", 0);
    shell.run("convert a.npz b.npz --member example --member example.npy --compress", 0);
}

#[test]
fn every_json_key_is_still_printed() {
    #[track_caller]
    fn has_keys(object: &Value, keys: &str) {
        for key in keys.split(' ') {
            assert!(object.get(key).is_some(), "{object} lacks {key}");
        }
    }
    let shell = Shell::new();
    for array in shell.json("info @example.npy @archives/deflated.npz").as_array().unwrap() {
        has_keys(array, "file name dtype shape order size compressed_size error sparse");
    }
    has_keys(&shell.json("show @example.npy --stats"), "min max mean nan std");
    has_keys(&shell.json("show @archives/stored.npz --stats")["x"], "min max mean nan std");
    has_keys(
        &shell.json("diff @example.npy @example.npy")[0],
        "name equal message count differing max_error index",
    );
    has_keys(&shell.json("show @arrays/scalar_complex.npy"), "real imag");
    has_keys(&shell.json("show @arrays/bytes.npy")[0], "bytes");
    has_keys(&shell.json("show @arrays/text_surrogate.npy")[0], "repr");
    has_keys(&shell.json("show @objects/settings.npy")["other"][0], "class");
}

#[test]
fn completions_offer_commands_and_flags() {
    for name in ["bash", "zsh", "fish", "powershell"] {
        let script = Shell::new().run(&format!("completions {name}"), 0);
        assert!(script.contains("concat") && script.contains("histogram"), "{name}");
    }
}
