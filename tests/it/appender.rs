//! Files that grow.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use ndarray::{Array1, Array2, Array3, Axis, s};
use ndnpy::{NpyAppender, read_npy};

use crate::support::{
    array, as_child, child, file_of, folder, names_in, native, read, saved, says, special, storing,
    with_native_order,
};

#[test]
fn frames_and_batches_make_the_file_that_numpy_saves() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    let frames: Array3<u32> = read(&special("frames"));

    let mut log = NpyAppender::<u32>::open_or_create(&path, &[2, 3]).unwrap();
    log.push(&frames.index_axis(Axis(0), 0)).unwrap();
    assert_eq!((log.len(), read_npy::<_, Array3<u32>>(&path).unwrap().dim()), (1, (0, 2, 3)));
    log.flush().unwrap();
    assert_eq!(read_npy::<_, Array3<u32>>(&path).unwrap(), frames.slice(s![..1, .., ..]));
    log.push_batch(&frames.slice(s![1..9, .., ..]).t().to_owned().t()).unwrap();
    drop(log);

    let mut log = NpyAppender::<u32>::open(&path).unwrap();
    assert_eq!((log.len(), log.frame_shape()), (9, &[2, 3][..]));
    log.push_batch(&frames.slice(s![9.., .., ..])).unwrap();
    log.sync().unwrap();
    log.finish().unwrap();
    assert_eq!(fs::read(&path).unwrap(), native(special("frames")));

    assert!(NpyAppender::<u32>::create(&path, &[]).unwrap().is_empty());
    assert_eq!(names_in(folder.path()), ["log.npy"]);
}

#[test]
fn a_file_from_numpy_is_resumed_and_loses_only_a_torn_tail() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    fs::write(&path, [&array("span_big")[..], b"torn"].concat()).unwrap();
    type Span = ndnpy::TimeDelta64<ndnpy::units::Hours, 25>;
    let mut log = NpyAppender::<Span>::open_or_create(&path, &[]).unwrap();
    assert_eq!(log.len(), 5);
    log.finish().unwrap();
    assert_eq!(fs::read(&path).unwrap(), array("span_big"));
    log = NpyAppender::open(&path).unwrap();
    log.push(&Span::from_ticks(2)).unwrap();
    log.finish().unwrap();
    assert!(fs::read(&path).unwrap().ends_with(&2i64.to_be_bytes()));
    assert_eq!(read_npy::<_, Vec<Span>>(&path).unwrap().len(), 6);
}

#[test]
fn a_wrong_frame_changes_nothing() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    let mut log = NpyAppender::<i64>::open_or_create_with(&path, &[2], &storing("u1")).unwrap();
    log.push(&[1, 2]).unwrap();
    assert!(
        matches!(says(log.push(&[1, 2, 3]), &["(3,)", "(2,)"]), error if error.kind() == ndnpy::ErrorKind::Shape)
    );
    says(log.push(&Array2::zeros((1, 2))), &["push_batch"]);
    // Large enough that most of it is in the file when the last value fails.
    let mut batch = Array2::ones((1_000_000, 2));
    batch[[999_999, 1]] = 256;
    says(log.push_batch(&batch), &["[999999, 1]", "256"]);
    log.push(&vec![3, 4]).unwrap();
    log.finish().unwrap();
    assert_eq!(fs::read(&path).unwrap(), saved(&[[1u8, 2], [3, 4]]));
}

#[test]
fn a_file_that_cannot_grow_is_refused_and_left_alone() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    let wrong_dtype = with_native_order("found dtype <f4, wanted =i4");
    let cases = [
        (array("i4_big_fortran"), "Fortran order"),
        (array("f4"), &*wrong_dtype),
        (array("column"), "frames of shape (1,)"),
        (saved(&1), "0-d"),
        (array("i4")[..100].to_vec(), "cut short"),
        ([array("i4"), array("i4")].concat(), "another array follows"),
        (b"some notes".to_vec(), "not an NPY file"),
    ];
    for (file, reason) in cases {
        let file = [&file[..], b"tail"].concat();
        fs::write(&path, &file).unwrap();
        says(NpyAppender::<i32>::open_or_create(&path, &[3, 4]), &["log.npy", reason]);
        assert_eq!(fs::read(&path).unwrap(), file);
    }
}

#[test]
fn an_old_header_grows_while_it_has_room() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    fs::write(&path, file_of("'|u1'", "(2,),", &[0, 1])).unwrap();
    let mut log = NpyAppender::<u8>::open(&path).unwrap();
    (2..9).for_each(|value| log.push(&value).unwrap());
    assert!(matches!(
        says(log.push(&9), &["no room", "9 frames"]),
        error if error.kind() == ndnpy::ErrorKind::NotAppendable
    ));
    log.finish().unwrap();
    assert_eq!(read_npy::<_, Vec<u8>>(&path).unwrap(), Vec::from_iter(0..9));
}

#[test]
fn text_needs_a_width() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    says(NpyAppender::<String>::create(&path, &[]), &["stated width"]);
    let mut log = NpyAppender::<String>::open_or_create_with(&path, &[], &storing("U3")).unwrap();
    log.push("a").unwrap();
    drop(log);
    let mut log = NpyAppender::<&str>::open(&path).unwrap();
    says(log.push(&"four"), &["width of 4"]);
    log.push(&"abc").unwrap();
    log.finish().unwrap();
    assert_eq!(fs::read(&path).unwrap(), saved(&["a", "abc"]));
}

#[test]
fn a_second_appender_is_refused() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    let mut first = NpyAppender::<u8>::create(&path, &[]).unwrap();
    says(NpyAppender::<u8>::open(&path), &["another appender"]);
    says(NpyAppender::<u8>::create(&path, &[]), &["another appender"]);
    first.push(&1).unwrap();
    first.finish().unwrap();
    assert_eq!(NpyAppender::<u8>::open(&path).unwrap().len(), 1);
}

#[test]
#[cfg_attr(not(unix), ignore = "only fork hands an open file to another process")]
fn the_lock_is_free_at_once_even_while_processes_are_starting() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    std::thread::scope(|scope| {
        let starter = scope.spawn(|| {
            (0..100).all(|_| std::process::Command::new("true").status().unwrap().success())
        });
        while !starter.is_finished() {
            NpyAppender::<u8>::open_or_create(&path, &[]).unwrap();
        }
        assert!(starter.join().unwrap());
    });
}

#[test]
fn a_kill_at_any_moment_keeps_every_flushed_frame() {
    const FRAME: usize = 301;
    let frame = |number: usize| Array1::from_shape_fn(FRAME, |at| (number * FRAME + at) as u64);
    if let Some(path) = as_child() {
        let mut log = NpyAppender::<u64>::open_or_create(path, &[FRAME]).unwrap();
        // The parent kills this long before.
        for _ in 0..1_000_000 {
            log.push(&frame(log.len())).unwrap();
            if log.len() % 300 < 20 {
                log.flush().unwrap();
                println!("flushed {}", log.len());
            }
        }
        return;
    }
    let (folder, mut rng) = (folder(), fastrand::Rng::with_seed(5));
    for round in 0..60 {
        let path = folder.path().join(format!("{}.npy", round / 10));
        let mut process = child("", &path).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut counts =
            lines.filter_map(|line| line.split_once("flushed ")?.1.parse::<usize>().ok());
        let first = counts.next().unwrap();
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..2000)));
        process.kill().and_then(|()| process.wait()).unwrap();

        let frames: Array2<u64> = read_npy(&path).unwrap();
        assert!(frames.nrows() >= counts.last().unwrap_or(first));
        assert!(frames.iter().copied().eq(0..frames.len() as u64));
    }
}

#[test]
fn a_log_of_bfloat16_is_resumed() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    for values in [[1.0, -2.5], [3.140625, 1e30]] {
        let options = storing("bfloat16").cast(ndnpy::Cast::Lossy);
        let mut log = NpyAppender::<f32>::open_or_create_with(&path, &[], &options).unwrap();
        log.push_batch(&values).unwrap();
    }
    assert_eq!(fs::read(&path).unwrap(), native(array("bfloat16")));
}

#[test]
fn frames_never_go_quietly_to_a_file_without_a_name() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    let mut log = NpyAppender::<u8>::create(&path, &[]).unwrap();
    ndnpy::write_npy(&path, &[1u8]).unwrap();
    log.push(&2).unwrap();
    says(log.finish(), &["log.npy", "replaced"]);
}

#[test]
fn after_a_sync_only_the_caller_makes_frames_count() {
    let folder = folder();
    let path = folder.path().join("log.npy");
    let counted = || ndnpy::NpyReader::open(&path).unwrap().header().item_count();
    let mut log = NpyAppender::<u8>::create(&path, &[]).unwrap();
    log.sync().unwrap();
    log.push_batch(&vec![1; 1 << 20]).unwrap();
    assert_eq!(counted(), 0);
    log.sync().unwrap();
    assert_eq!(counted(), 1 << 20);
}

#[test]
fn a_log_goes_back_to_a_checkpoint() {
    let (wanted, folder) = (native(special("frames")), folder());
    let (frames, path): (ndarray::Array3<u32>, _) = (read(&wanted), folder.path().join("x.npy"));
    let mut log = NpyAppender::<u32>::create(&path, &[2, 3]).unwrap();
    log.push_batch(&frames.slice(ndarray::s![..5, .., ..])).unwrap();
    log.push_batch(&frames).unwrap();
    says(log.truncate(18), &["18", "17"]);
    log.flush().unwrap();
    log.push_batch(&frames).unwrap();
    log.truncate(5).unwrap();
    assert!(std::fs::read(&path).unwrap().starts_with(&saved(&frames.slice(s![..5, .., ..]))));
    log.push_batch(&frames.slice(ndarray::s![5.., .., ..])).unwrap();
    log.finish().unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), wanted);
}

#[test]
fn a_reader_of_a_growing_log_gets_only_counts_that_were_written() {
    let folder = folder();
    let path = folder.path().join("x.npy");
    let mut log = NpyAppender::<u8>::create(&path, &[]).unwrap();
    std::thread::scope(|scope| {
        // With this step, nearly every digit changes each time.
        let writer = scope.spawn(move || {
            for _ in 0..3000 {
                log.push_batch(&[7; 1111]).and_then(|()| log.flush()).unwrap();
            }
        });
        while !writer.is_finished() {
            let npy = ndnpy::NpyReader::open(&path).unwrap();
            assert_eq!(npy.header().item_count() % 1111, 0);
            if !npy.header().is_empty() {
                assert_eq!(npy.read_slice::<u8>(ndarray::s![-1]).unwrap(), 7);
            }
        }
    });
}

/// A process that has the log mapped would die of a bus error if the file became shorter.
#[test]
fn only_finish_makes_a_log_shorter() {
    let (wanted, folder) = (native(special("frames")), folder());
    let (frames, path): (Array3<u32>, _) = (read(&wanted), folder.path().join("x.npy"));
    ndnpy::write_npy(&path, &Array3::<u32>::ones((1000, 2, 3))).unwrap();
    let file_len = || fs::metadata(&path).unwrap().len();
    let full_len = file_len();
    let open = || NpyAppender::<i64>::open_or_create_with(&path, &[2, 3], &storing("u4")).unwrap();

    let mut log = open();
    log.truncate(0).unwrap();
    assert_eq!((read_npy::<_, Array3<u32>>(&path).unwrap().len(), file_len()), (0, full_len));
    let mut misfit = Array3::ones((100_000, 2, 3));
    misfit[[99_999, 1, 2]] = -1;
    says(log.push_batch(&misfit), &["-1"]);
    log.push_batch(&frames.mapv(i64::from)).unwrap();
    drop(log);
    let log = open();
    assert_eq!((read_npy::<_, Array3<u32>>(&path).unwrap(), file_len()), (frames, full_len));
    log.finish().unwrap();
    assert_eq!(fs::read(&path).unwrap(), wanted);
}

/// A power cut can leave a header that counts frames which never reached the disk.
#[test]
fn a_log_that_is_cut_short_goes_on_after_its_last_whole_frame() {
    let (wanted, folder) = (native(special("frames")), folder());
    let (frames, path): (Array3<u32>, _) = (read(&wanted), folder.path().join("x.npy"));
    for (data_len, whole) in [(0, 0), (23, 0), (24, 1), (5 * 24 + 7, 5)] {
        fs::write(&path, &wanted[..128 + data_len]).unwrap();
        let mut log = NpyAppender::<u32>::open(&path).unwrap();
        assert_eq!(read_npy::<_, Array3<u32>>(&path).unwrap(), frames.slice(s![..whole, .., ..]));
        log.push_batch(&frames.slice(s![log.len().., .., ..])).unwrap();
        log.finish().unwrap();
        assert_eq!(fs::read(&path).unwrap(), wanted);
    }
}

/// A kill can stop a write between two pages.
#[test]
#[cfg_attr(windows, ignore = "Windows completes a write before it ends the process")]
fn no_write_of_a_count_lies_across_two_pages() {
    use std::io::Read;

    #[derive(Clone, ndnpy::Element)]
    struct Row {
        x: u8,
    }
    let folder = folder();
    let mut copies = 0;
    // The field's title moves the count over the end of the first page, byte by byte.
    for title_len in 4005..4035 {
        let descr = format!("[(('{}', 'x'), '|u1')]", "t".repeat(title_len));
        let options = ndnpy::WriteOptions::new().dtype(descr.parse().unwrap()).sync(false);
        let path = folder.path().join(format!("{title_len}.npy"));
        let mut log = NpyAppender::<Row>::open_or_create_with(&path, &[], &options).unwrap();
        let mut rows = Vec::new();
        for len in [9, 10, 99, 100, 199, 200, 7, 1000] {
            let (before, mut same_file) =
                (fs::read(&path).unwrap(), fs::File::open(&path).unwrap());
            rows.extend((rows.len()..len).map(|at| Row { x: at as u8 }));
            rows.truncate(len);
            log.push_batch(rows.get(log.len()..).unwrap_or_default()).unwrap();
            log.truncate(len).unwrap();

            let mut after = Vec::new();
            same_file.read_to_end(&mut after).unwrap();
            let header_len = crate::support::npy(&before).data_offset() as usize;
            let pages = before[..header_len].chunks(4096).zip(after[..header_len].chunks(4096));
            let changed = pages.filter(|(before, after)| before != after).count();
            assert!(changed <= 1, "{title_len} {len}");
            copies += usize::from(changed == 0);
            let found: Vec<Row> = read_npy(&path).unwrap();
            assert!(found.iter().map(|row| row.x).eq(rows.iter().map(|row| row.x)));
            says(NpyAppender::<Row>::open_or_create_with(&path, &[], &options), &["another"]);
        }
        log.finish().unwrap();
        assert!(fs::read(&path).unwrap() == crate::support::saved_with(&options, &rows));
    }
    assert!((1..30).contains(&copies), "{copies}");
}
