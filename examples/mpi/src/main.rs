//! Each MPI rank writes its block of rows into one file, and then reads its neighbour's.
//!
//! `cargo build && mpiexec -n 4 target/debug/ndnpy-mpi-example grid.npy`

use std::error::Error;
use std::ops::Range;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use ndarray::{Array2, s};
use ndnpy::{NpyReader, Order, SliceWriter};

const ROWS: usize = 1001;
const COLUMNS: usize = 300;

fn rows_of(rank: usize, ranks: usize) -> Range<usize> {
    ROWS * rank / ranks..ROWS * (rank + 1) / ranks
}

/// Each value tells its place in the grid, and after the point the rank that computed it.
fn compute(rank: usize, ranks: usize) -> Array2<f64> {
    let rows = rows_of(rank, ranks);
    Array2::from_shape_fn((rows.len(), COLUMNS), |(row, column)| {
        ((rows.start + row) * COLUMNS + column) as f64 + rank as f64 / ranks as f64
    })
}

fn run(world: &SimpleCommunicator) -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the name of the file to write")?;
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);

    if rank == 0 {
        SliceWriter::<f64>::create(&path, &[ROWS, COLUMNS], Order::C)?.sync()?;
    }
    world.barrier();

    let grid = SliceWriter::<f64>::open(&path)?;
    grid.write_slice(s![rows_of(rank, ranks), ..], &compute(rank, ranks))?;
    // On a network file system, other machines may not see the block before this.
    grid.sync()?;
    world.barrier();

    let next = (rank + 1) % ranks;
    let block: Array2<f64> = NpyReader::open(&path)?.read_slice(s![rows_of(next, ranks), ..])?;
    if block != compute(next, ranks) {
        return Err(format!("the block of rank {next} is not what it wrote").into());
    }
    println!("rank {rank} read the block of rank {next}");
    Ok(())
}

fn main() {
    let universe = mpi::initialize().expect("MPI is initialized only here");
    let world = universe.world();
    if let Err(error) = run(&world) {
        eprintln!("rank {}: {error:#}", world.rank());
        // If this rank only returned, the others would wait for it at a barrier.
        world.abort(1);
    }
}
