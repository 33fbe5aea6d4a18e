//! Runs each recipe in the current folder, where `recipes_check.py` has put its input.

include!(concat!(env!("OUT_DIR"), "/recipes.rs"));

fn main() -> Result<()> {
    with_nalgebra()?;
    with_faer()?;
    with_sprs()?;
    with_candle()?;
    with_time_crates()
}
