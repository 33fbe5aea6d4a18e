//! `npy plot`

use std::fs::File;
use std::io::BufReader;

use ndarray::{Array2, Array3, s};
use ndnpy::write_npy;

use crate::shell::Shell;

const GAP: [u8; 3] = [230, 30, 60];
/// The bright end of viridis.
const YELLOW: [u8; 3] = [253, 231, 37];

fn picture(shell: &Shell, line: &str) -> Array2<[u8; 3]> {
    shell.run(&format!("plot {line} --output a.png"), 0);
    let file = BufReader::new(File::open(shell.path("a.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    Array2::from_shape_vec(
        [frame.height as usize, frame.width as usize],
        bytes.as_chunks().0.to_vec(),
    )
    .unwrap()
}

#[test]
fn a_lone_spike_and_a_lone_nan_survive_the_reduction() {
    let shell = Shell::new();
    let mut values = Array2::<f32>::zeros((1000, 1500));
    (values[[333, 501]], values[[900, 100]]) = (8.0, f32::NAN);
    write_npy(shell.path("a.npy"), &values).unwrap();
    let pixels = picture(&shell, "a.npy");
    // The legend and the colour bar lie outside this.
    let inside = pixels.slice(s![60..510, ..600]);
    let find = |colour| inside.indexed_iter().find(|pixel| *pixel.1 == colour).unwrap().0;
    assert!(find(YELLOW).0 == 333 * 450 / 1000 && find(GAP).0 == 900 * 450 / 1000);
    let text = shell.run("plot a.npy", 0);
    let cells: String = text.lines().filter(|line| line.contains(['│', '┤'])).collect();
    assert!(cells.contains('@') && cells.contains('×') && text.contains("1 NaN"), "{text}");

    let line = shell.run("plot a.npy --slice 333,1000:200:-1", 0);
    let top = line.lines().find(|line| line.contains("8 ┤")).unwrap();
    assert!(top.contains(|c| ('\u{2801}'..='\u{28ff}').contains(&c)), "{line}");
    assert!(line.contains("axis 1") && line.find(" 800 ") < line.find(" 400"), "{line}");
}

#[test]
fn an_image_keeps_its_colours() {
    let shell = Shell::new();
    let image = Array3::from_shape_fn((2, 2, 4), |(row, _, channel)| {
        [[200u8, 100, 0, 255], [0; 4]][row][channel]
    });
    write_npy(shell.path("a.npy"), &image).unwrap();
    let pixels = picture(&shell, "a.npy");
    assert_eq!([pixels[[150, 300]], pixels[[400, 300]]], [[200, 100, 0], [255; 3]]);
}

#[test]
fn a_histogram_has_bars_as_high_as_their_counts() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &[0, 1, 1, 1, 1, 2, 2]).unwrap();
    let pixels = picture(&shell, "a.npy --histogram");
    let height = |x| pixels.column(x).iter().filter(|&&pixel| pixel == [31, 119, 180]).count();
    assert_eq!([200, 430, 700].map(|x| (height(x) + 50) / 108), [1, 4, 2]);
}

#[test]
fn odd_values_are_drawn_and_other_things_are_refused() {
    let shell = Shell::new();
    for values in
        [[f64::NAN; 2], [f64::MIN, f64::MAX], [0.0, 5e-324], [f64::MAX; 2], [1.0, f64::INFINITY]]
    {
        write_npy(shell.path("a.npy"), &ndarray::arr2(&[values; 2])).unwrap();
        for flags in ["", " --slice 0", " --slice 0,0", " --histogram"] {
            assert!(shell.run(&format!("plot a.npy{flags}"), 0).contains('└'));
            picture(&shell, &format!("a.npy{flags}"));
        }
    }
    assert!(shell.run("plot @arrays/i4.npy --slice ...,:2", 2).contains("--slice"));
    assert!(shell.run("plot @arrays/text.npy", 2).contains("real numbers"));
    assert!(shell.run("plot @archives/stored.npz", 2).contains("name one"));
    assert!(shell.run("plot a.npy --output a.jpg", 2).contains("PNG"));
}

/// The leftmost and the rightmost pixel of a colour in the frame, each as its column and row.
fn ends(pixels: &Array2<[u8; 3]>, colour: [u8; 3]) -> Option<[(usize, usize); 2]> {
    let left = pixels.row(59).iter().position(|&pixel| pixel == [30; 3]).unwrap() + 1;
    let inside = pixels.slice(s![60..510, left..left + 720]).reversed_axes();
    let found =
        Vec::from_iter(inside.indexed_iter().filter(|dot| *dot.1 == colour).map(|dot| dot.0));
    Some([*found.first()?, *found.last()?])
}

#[test]
fn a_tall_narrow_matrix_is_a_line_for_each_column() {
    const LINES: [[u8; 3]; 3] = [[31, 119, 180], [255, 127, 14], [44, 160, 44]];
    let shell = Shell::new();
    // The first column falls, the second is 0, and the third is 100 in the first half and then NaN.
    let table = Array2::from_shape_fn((101, 3), |(row, column)| {
        [100.0 - row as f64, 0.0, if row <= 50 { 100.0 } else { f64::NAN }][column]
    });
    write_npy(shell.path("a.npy"), &table).unwrap();
    let near = |(column, row): (usize, usize), x: usize, y: usize| {
        column.abs_diff(x) < 14 && row.abs_diff(y) < 8
    };
    let (top, bottom) = (17, 433);

    let pixels = picture(&shell, "a.npy");
    let [falling, low, high] = LINES.map(|colour| ends(&pixels, colour).unwrap());
    assert!(near(falling[0], 5, top) && near(falling[1], 715, bottom), "{falling:?}");
    assert!(near(low[0], 0, bottom) && near(high[1], 360, top), "{low:?} {high:?}");
    let text = shell.run("plot a.npy", 0);
    assert!(text.contains("c column 2") && text.contains("50 NaN"), "{text}");
    assert!(!shell.run("plot a.npy --heat-map", 0).contains("column"));

    // Against the falling column, the first half lies on the right.
    let mut npz = ndnpy::NpzWriter::create(shell.path("a.npz"))
        .unwrap()
        .compression(ndnpy::Compression::deflate());
    npz.add_array("t", &table.column(0)).unwrap();
    npz.add_array("y", &table.slice(s![.., 1..])).unwrap();
    npz.finish().unwrap();
    for line in ["a.npy --x 0", "a.npy --x -3", "a.npz y --x t", "a.npz y --x t --slice ::-2"] {
        let pixels = picture(&shell, line);
        let high = ends(&pixels, LINES[1]).unwrap();
        assert!(near(high[0], 360, top) && near(high[1], 719, top), "{line}: {high:?}");
        assert_eq!(ends(&pixels, LINES[2]), None);
    }
    assert!(shell.run("plot a.npy --x 3", 2).contains("no column 3"));
    assert!(shell.run("plot a.npz t --x y", 2).contains("(101,)"));
}

#[test]
fn times_and_huge_integers_count_from_the_first() {
    use ndnpy::{DateTime64, units::Nanos};
    let shell = Shell::new();
    let ticks = Vec::from_iter((0..=100).map(|step| 1_700_000_000_000_000_000i64 + step));
    let mut npz = ndnpy::NpzWriter::create(shell.path("a.npz")).unwrap();
    npz.add_array(
        "t",
        &Vec::from_iter(ticks.iter().map(|&at| DateTime64::<Nanos>::from_ticks(at))),
    )
    .unwrap();
    npz.add_array("n", &ticks).unwrap();
    npz.add_array("y", &Vec::from_iter(0..=100)).unwrap();
    npz.finish().unwrap();
    for (x, origin) in [("t", "2023-11-14T22:13:20"), ("n", "n - 1700000000000000000")] {
        let text = shell.run(&format!("plot a.npz y --x {x}"), 0);
        assert!(text.contains(origin) && text.contains(" 40 "), "{text}");
    }
}
