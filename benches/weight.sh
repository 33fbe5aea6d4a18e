#!/usr/bin/env bash
# Builds a ten-line program from clean against ndnpy and ndarray-npy, and prints what each weighs.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd) work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for library in ndnpy ndarray-npy; do
  cargo new --quiet --vcs none --name weight "$work/$library" && cd "$work/$library"
  [ $library = ndnpy ] && source="path = '$root'" || source="version = '0.11'"
  printf 'ndarray = "0.17"\nnpy = { package = "%s", %s }\n' $library "$source" >>Cargo.toml
  cat >src/main.rs <<'END'
use ndarray::{Array2, Axis};
use npy::{NpzWriter, read_npy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let x: Array2<f32> = read_npy("x.npy")?;
    let mut out = NpzWriter::new_compressed(std::fs::File::create("out.npz")?);
    out.add_array("sums", &x.sum_axis(Axis(0)))?;
    out.finish()?;
    Ok(())
}
END
  cargo fetch --quiet
done

TIMEFORMAT='%1R s'
for profile in dev dev release release; do
  for library in ndnpy ndarray-npy; do
    cd "$work/$library" && rm -rf target
    echo -n "$library, $profile: "
    { time cargo build --quiet --profile $profile; } 2>&1
  done
done
for library in ndnpy ndarray-npy; do
  cd "$work/$library" && strip target/release/weight
  crates=$(cargo tree --edges normal,build --prefix none | cut -d' ' -f1,2 | sort -u | wc -l)
  echo "$library: $((crates - 1)) crates, $(($(wc -c <target/release/weight) / 1024)) KiB stripped"
done
