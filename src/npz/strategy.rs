//! Deflating one chunk, with the setting that suits its data.

use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Strategy};

use crate::error::{Result, fault};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Setting {
    level: u8,
    strategy: Strategy,
}

const fn level(level: u8) -> Setting {
    Setting { level, strategy: Strategy::Default }
}

#[derive(Default)]
pub(super) struct Packer {
    states: Vec<(Setting, Deflate)>,
    packed: Vec<u8>,
}

impl Packer {
    /// Returns deflate blocks that end with an empty stored one.
    pub fn pack(&mut self, chunk: &[u8], stated_level: Option<u8>) -> Result<&[u8]> {
        let len = self.run(level(stated_level.unwrap_or(6)), chunk)?;
        Ok(&self.packed[..len])
    }

    fn run(&mut self, setting: Setting, bytes: &[u8]) -> Result<usize> {
        let at = self.states.iter().position(|(own, _)| *own == setting).unwrap_or_else(|| {
            let Setting { level, strategy } = setting;
            let config = DeflateConfig {
                level: level.into(),
                strategy,
                window_bits: -15,
                ..Default::default()
            };
            self.states.push((setting, Deflate::new_with_config(config)));
            self.states.len() - 1
        });
        let state = &mut self.states[at].1;
        state.reset();
        let room = bytes.len() + bytes.len() / 4 + 64;
        self.packed.resize(room.max(self.packed.len()), 0);
        match state.compress(bytes, &mut self.packed[..room], DeflateFlush::SyncFlush) {
            Ok(_) if state.total_in() == bytes.len() as u64 && state.total_out() < room as u64 => {
                Ok(state.total_out() as usize)
            }
            outcome => Err(fault!(Archive, "the compressor failed: {outcome:?}")),
        }
    }
}
