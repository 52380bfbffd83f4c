import csv
import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.contracts.scores import FoldScores
from bench.result_files.score_files import COLUMNS, read_csv, write_csv

NAMES = st.lists(st.text("a,\"\r\n =' é\udce9", max_size=4), min_size=3, max_size=3, unique=True)


def guarded(name):
    return f"'{name}" if name[:1] in tuple("=\r\n'") else name


@given(NAMES, NAMES, st.lists(st.floats(), min_size=9, max_size=9), st.booleans())
def test_the_file_is_what_pythons_writer_gives_and_reads_back_exactly(tmp_path_factory, a, b, numbers, pairs):
    scores = np.array(numbers[:3]) if pairs else np.reshape(numbers, (3, 3))
    folds = [FoldScores(number, a, b, b, a, scores, scores > number) for number in (4, 0)]
    writer = csv.writer(expected := io.StringIO(newline=""))
    writer.writerow(COLUMNS)
    for fold in folds:
        for place in np.ndindex(scores.shape):
            names = map(guarded, (a[place[0]], b[place[0]], a[place[0]], b[place[-1]], a[place[-1]]))
            writer.writerow([*names, float(scores[place]), fold.fold, int(fold.labels[place])])
    write_csv(folds, file := tmp_path_factory.getbasetemp() / "scores.csv")
    assert file.read_bytes() == expected.getvalue().encode(errors="surrogateescape")
    for fold, read in zip(folds, read_csv(file, pairs=pairs), strict=True):
        np.testing.assert_equal(vars(read), vars(fold))
