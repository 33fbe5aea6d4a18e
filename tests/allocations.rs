//! What reads and writes allocate. This is a program of its own, since it replaces the allocator.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::{Array1, Array2, Order};
use ndnpy::{Cast, Compression, Dataset, FlatArray, NpzWriter, WriteNpyExt};

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        FREED.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocated_by(work: impl FnOnce()) -> usize {
    let before = ALLOCATED.load(Relaxed);
    work();
    ALLOCATED.load(Relaxed) - before
}

/// One test, since the counts are those of the whole process.
#[test]
fn memory_does_not_grow_with_the_data() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = folder.path().join("x.npy");
    let matrix = Array2::from_shape_fn((512, 16_384), |(row, _)| row as f32);
    ndnpy::write_npy(&path, &matrix).unwrap();

    let shard = Dataset::open(&path).unwrap();
    let rows: Vec<usize> = (0..256).map(|number| number * 77 % 512).collect();
    let (mut same, mut wider) =
        (Array2::<f32>::zeros((256, 16_384)), Array2::<f64>::zeros((256, 16_384)));
    for dataset in [shard.clone(), Dataset::concat([shard.clone(), shard]).unwrap()] {
        let dataset = dataset.threads(1).cast(Cast::Lossless);
        assert!(allocated_by(|| dataset.read_rows_into(&rows, &mut same).unwrap()) < 400_000);
        assert!(allocated_by(|| dataset.read_rows_into(&rows, &mut wider).unwrap()) < 2 << 20);
        assert_eq!((same[[1, 9]], wider[[2, 9]]), (77.0, 154.0));
    }

    let flat = FlatArray::new(matrix.as_slice().unwrap(), &[16_384, 512], Order::F).unwrap();
    assert!(allocated_by(|| flat.write_npy(std::io::sink()).unwrap()) < 100_000);
    let read = || drop(ndnpy::read_npy::<_, FlatArray<Vec<f32>>>(&path).unwrap());
    assert!(allocated_by(read) < 4 * matrix.len() + 100_000);

    let frame = Array1::from_iter(0..25_000u32);
    for compression in [Compression::stored(), Compression::deflate()] {
        let mut npz = NpzWriter::new(std::io::sink()).compression(compression).threads(2);
        let mut member = npz.start_array::<u32>("u", &[1000, 25_000]).unwrap();
        let held = || ALLOCATED.load(Relaxed) - FREED.load(Relaxed);
        let before = held();
        (0..1000).for_each(|_| member.push(&frame).unwrap());
        assert!(held() < before + (32 << 20));
        member.finish().unwrap();
    }
}
