//! Sends arrays to a Python child over a pipe, and reads its answers. It needs a `python3` that has NumPy.

use std::error::Error;
use std::process::{Command, Stdio};

use ndarray::{Array1, array};
use ndnpy::{ReadNpyExt, WriteNpyExt};

/// `np.load` and `np.save` seek in a real file, which a pipe cannot do. So each gets only one method.
const WORKER: &str = "
import sys
from types import SimpleNamespace
from numpy.lib.format import read_array, write_array

while sys.stdin.buffer.peek(1):
    matrix = read_array(SimpleNamespace(read=sys.stdin.buffer.read))
    write_array(SimpleNamespace(write=sys.stdout.buffer.write), matrix.sum(axis=0))
    sys.stdout.buffer.flush()
";

fn main() -> Result<(), Box<dyn Error>> {
    let mut python = Command::new("python3");
    let mut child =
        python.args(["-c", WORKER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut requests, mut answers) =
        child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;

    // Each answer is read before the next request, so neither pipe can fill up and block both sides.
    for scale in [1.0, 10.0] {
        (array![[1.0, 2.0], [3.0, 4.0]] * scale).write_npy(&mut requests)?;
        let sums = Array1::<f64>::read_npy(&mut answers)?;
        assert_eq!(sums, array![4.0, 6.0] * scale);
        println!("{sums}");
    }
    drop(requests);
    if child.wait()?.success() { Ok(()) } else { Err("Python failed".into()) }
}
