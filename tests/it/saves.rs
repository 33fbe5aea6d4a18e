//! Saves are all or nothing.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind};
use std::process::{Command, Stdio};

use ndnpy::{
    NpyAppender, NpzReader, NpzWriter, WriteNpyError, WriteOptions, create_new_npy, read_npy,
    write_npy,
};

use crate::support::{
    array, as_child, assert_passes, child, folder, names_in, native, says, storing, unzip,
};

#[test]
fn an_error_keeps_the_old_file_and_leaves_no_litter() {
    let folder = folder();
    let path = folder.path().join("x.npy");
    WriteOptions::new().sync(true).save(&path, &2.5).unwrap();
    says(storing("u1").save(&path, &[1, -1]), &["x.npy", "-1"]);
    let error = says(create_new_npy(&path, &1), &["x.npy"]);
    assert!(matches!(error, WriteNpyError::Io(error) if error.kind() == ErrorKind::AlreadyExists));
    create_new_npy(folder.path().join("n".repeat(255)), &1).unwrap();
    says(write_npy(folder.path(), &1), &["directory"]);
    says(write_npy(folder.path().join("missing/x.npy"), &1), &["does the folder exist"]);
    assert_eq!(
        (fs::read(&path).unwrap(), names_in(folder.path()).len()),
        (native(array("scalar")), 2)
    );
}

#[cfg(unix)]
#[test]
fn permissions_are_those_of_the_old_file_or_the_usual_ones() {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let folder = folder();
    let (path, usual) = (folder.path().join("x.npy"), folder.path().join("usual"));
    let mode = |path| fs::metadata(path).unwrap().mode() & 0o7777;
    fs::write(&usual, "").unwrap();
    write_npy(&path, &1).unwrap();
    assert_eq!(mode(&path), mode(&usual));

    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    write_npy(&path, &2.5).unwrap();
    assert_eq!(mode(&path), 0o640);

    fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
    says(write_npy(&path, &3), &["read-only"]);
    says(NpzWriter::create(&path), &["read-only"]);
    assert_eq!(fs::read(&path).unwrap(), native(array("scalar")));
}

#[cfg(unix)]
#[test]
fn a_symlink_is_followed_even_to_a_file_that_is_not_there_yet() {
    use std::os::unix::fs::symlink;
    let folder = folder();
    let (link, target) = (folder.path().join("link"), folder.path().join("real/x.npy"));
    fs::create_dir(folder.path().join("real")).unwrap();
    symlink("real/x.npy", folder.path().join("middle")).unwrap();
    symlink("middle", &link).unwrap();
    for value in [1, 2] {
        write_npy(&link, &value).unwrap();
        assert!(link.is_symlink() && read_npy::<_, i32>(&target).unwrap() == value);
    }
    symlink("loop", folder.path().join("loop")).unwrap();
    says(write_npy(folder.path().join("loop"), &1), &["symbolic links"]);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs /dev")]
fn a_fifo_or_device_is_written_in_place() {
    let folder = folder();
    let fifo = folder.path().join("fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    std::thread::scope(|scope| {
        scope.spawn(|| write_npy(&fifo, &2.5).unwrap());
        assert_eq!(read_npy::<_, f64>(&fifo).unwrap(), 2.5);
    });
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut npz = NpzWriter::create(&fifo).unwrap().sync(true);
            npz.add_array("x", &2.5).unwrap();
            npz.finish().unwrap();
        });
        assert_eq!(unzip(&fs::read(&fifo).unwrap(), "x.npy"), native(array("scalar")));
    });
    write_npy("/dev/null", &1).unwrap();
    assert!(!fifo.is_file() && !std::path::Path::new("/dev/null").is_file());
}

#[test]
#[cfg_attr(not(unix), ignore = "needs /dev")]
fn a_standard_stream_that_is_redirected_to_a_file_is_written_in_place() {
    if as_child().is_some() {
        return (0..2).for_each(|_| write_npy("/dev/stderr", &2.5).unwrap());
    }
    let folder = folder();
    let path = folder.path().join("captured");
    let mut command = child("", &path);
    command.stderr(fs::File::create(&path).unwrap());
    assert_passes(command);
    assert_eq!(fs::read(&path).unwrap(), native(array("scalar")).repeat(2));
}

/// Even root can make no file in this folder, and may write to the file.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_folder_that_takes_no_new_file_points_to_an_opened_one() {
    says(write_npy("/proc/self/comm", &1), &["beside", "open a `File`"]);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs ulimit")]
fn a_file_size_limit_loses_nothing() {
    let Some(folder) = as_child() else {
        return assert_passes(child("trap '' XFSZ; ulimit -f 2048", folder().path()));
    };
    let (npy, npz, log) = (folder.join("x.npy"), folder.join("x.npz"), folder.join("log.npy"));
    let large = vec![1u8; 8 << 20];
    write_npy(&npy, &2.5).unwrap();
    assert!(
        matches!(write_npy(&npy, &large), Err(WriteNpyError::Io(error)) if error.kind() == ErrorKind::FileTooLarge)
    );
    assert_eq!(fs::read(&npy).unwrap(), native(array("scalar")));

    let mut archive = NpzWriter::create(&npz).unwrap();
    archive.add_array("before", &1).unwrap();
    says(archive.add_array("large", &large), &["x.npz", "member \"large\""]);
    archive.add_array("after", &2).unwrap();
    archive.finish().unwrap();
    assert_eq!(NpzReader::open(&npz).unwrap().read_all::<Vec<_>>().unwrap().len(), 2);

    let mut appender = NpyAppender::<u8>::create(&log, &[]).unwrap();
    appender.push(&7).unwrap();
    assert!(appender.push_batch(&large).is_err());
    appender.finish().unwrap();
    assert_eq!(fs::read(&log).unwrap(), crate::support::saved(&[7u8]));
    assert_eq!(names_in(&folder), ["log.npy", "x.npy", "x.npz"]);
}

#[test]
fn a_kill_during_a_save_leaves_a_whole_file() {
    const LEN: usize = 2 << 20;
    if let Some(folder) = as_child() {
        // The parent kills this long before.
        for round in (0..=u8::MAX).cycle().take(10_000) {
            write_npy(folder.join("x.npy"), &vec![round; LEN]).unwrap();
            let mut npz = NpzWriter::create(folder.join("x.npz")).unwrap();
            npz.add_array("x", &vec![round; LEN]).unwrap();
            npz.finish().unwrap();
            println!("saved both");
        }
        return;
    }
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..25 {
        let folder = folder();
        let mut process = child("", folder.path()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("saved both")));
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..5000)));
        process.kill().and_then(|()| process.wait()).unwrap();

        let member = NpzReader::open(folder.path().join("x.npz")).unwrap().read::<Vec<u8>>("x");
        for values in [read_npy(folder.path().join("x.npy")).unwrap(), member.unwrap()] {
            assert!(values == vec![values[0]; LEN]);
        }
    }
}
