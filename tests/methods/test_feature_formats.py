import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from bench import InputError
from bench.methods.networks.feature_formats import read_features

PATHS = ["Ann/1.jpg", "Bo b, jr/22.jpg", "Zoë/3.jpg"]
VECTORS = np.random.default_rng(0).normal(size=(3, 5))
TABLE = pd.DataFrame(VECTORS)
NAMED = TABLE.add_prefix("emb_").assign(file=PATHS)
LABELLED = pd.DataFrame([[PATHS[i], i, *VECTORS[i]] for i in range(3)])
WIDE = pd.DataFrame(np.tile(VECTORS, 2))


@pytest.mark.parametrize(
    ("name", "save", "unread"),
    [
        ("f.npz", lambda f: np.savez_compressed(f, paths=PATHS, features=VECTORS, meta={"a": 1}), ["meta"]),
        ("f.mat", lambda f: savemat(f, {"paths": np.array(PATHS, object), "features": VECTORS}), []),
        ("f.mat", lambda f: savemat(f, {"paths": PATHS, "features": VECTORS.T, "ids": [1, 2, 3]}), ["ids"]),
        ("f.csv", lambda f: TABLE.set_axis(PATHS).to_csv(f), []),
        ("f.csv", lambda f: TABLE.set_axis(PATHS).to_csv(f, header=False), []),
        ("f.csv", lambda f: TABLE.set_axis(PATHS).to_csv(f, sep=";", decimal=",", encoding="utf-8-sig"), []),
        ("f.TSV", lambda f: NAMED.to_csv(f, sep="\t", index=False, header=False), []),
        ("f.txt", lambda f: NAMED.to_csv(f, sep=" ", index=False), []),
        ("f.csv", lambda f: NAMED.assign(label=[4, 5, 6], who="x").to_csv(f), ["column 1", "label", "who"]),
        ("f.csv", lambda f: NAMED.assign(x1=1, x2=9).to_csv(f, index=False), ["x1", "x2"]),
        ("f.csv", lambda f: f.write_text("Our run\n\n" + NAMED.to_csv(index=False), "utf-8"), ["line 1"]),
    ],
)
def test_each_form_gives_the_same_rows(tmp_path, name, save, unread):
    save(tmp_path / name)
    found = read_features(tmp_path / name)
    assert (found.paths, found.unread) == (PATHS, unread)
    np.testing.assert_array_equal(found.vectors, VECTORS)


def test_confidences_are_no_feature(tmp_path):
    NAMED.assign(confidence=[1, 0.5, 0.25]).to_csv(tmp_path / "f.csv")
    savemat(tmp_path / "f.mat", {"paths": PATHS, "features": VECTORS, "confidences": [1, 0.5, 0.25]})
    for found in map(read_features, (tmp_path / "f.csv", tmp_path / "f.mat")):
        assert found.confidences.tolist() == [1, 0.5, 0.25]
        np.testing.assert_array_equal(found.vectors, VECTORS)


def torch_file(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", b"")


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("f.pkl", lambda f: f.write_bytes(pickle.dumps(VECTORS)), "Python objects.*np.savez"),
        ("f.pt", torch_file, "PyTorch.*np.savez"),
        ("f.h5", lambda f: f.write_bytes(b"\x89HDF\r\n"), "HDF5.*np.savez"),
        ("f.json", lambda f: f.write_text("{}"), "a .json file.*np.savez"),
        ("f.npy", lambda f: np.save(f, {"a": VECTORS}), "Python objects.*np.savez"),
        ("f.npy", lambda f: f.write_text("1 2 3"), "does not start as a .npy"),
        (
            "f.npz",
            lambda f: np.savez(f, paths=np.array(PATHS, object), features=VECTORS),
            "`paths`.*dtype=str",
        ),
        ("f.npz", lambda f: np.savez(f, paths=PATHS, feats=VECTORS), "and has paths, feats"),
        ("f.npz", lambda f: f.write_bytes(b"PK\x03\x04"), "not a complete"),
        ("f.mat", lambda f: f.write_bytes(b"MATLAB 7.3 MAT-file"), "version 7.3.*-v7"),
        ("f.mat", lambda f: f.write_bytes(b"MATLAB 5.0 MAT-file"), "not a complete MATLAB"),
        ("f.csv", lambda f: NAMED.to_csv(f, header=False), "column 1 holds whole numbers"),
        ("f.csv", lambda f: LABELLED.to_csv(f, index=False), "column 2 holds whole numbers"),
        ("f.csv", lambda f: LABELLED.add_prefix("f").to_csv(f, index=False), "column 2 holds whole numbers"),
        ("f.csv", lambda f: NAMED.join(WIDE.add_prefix("lm_")).to_csv(f), "lm_0 to lm_9 and emb_0 to emb_4"),
        ("f.csv", lambda f: pd.concat([TABLE, WIDE], axis=1).set_axis(PATHS).to_csv(f), "several series"),
        (
            "f.csv",
            lambda f: TABLE.add_prefix("r50_").join(WIDE.add_prefix("r100_")).set_axis(PATHS).to_csv(f),
            "several series",
        ),
        (
            "f.csv",
            lambda f: pd.DataFrame({"path": PATHS, "v": VECTORS.tolist()}).to_csv(f),
            "one number in each",
        ),
        ("f.csv", lambda f: f.write_text("a.jpg,.1,.2,.3\nb.jpg,.1,.2\n"), "line 2: it has 3 cells"),
        ("f.csv", lambda f: f.write_text("a.jpg,.1,.2,.3\nb.jpg,.1,x,.3\n"), "line 2: expected a number"),
    ],
)
def test_other_forms_are_refused_by_name(tmp_path, name, save, message):
    save(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*{message}") as refusal:
        read_features(tmp_path / name)
    assert "pickle" not in str(refusal.value).replace(str(tmp_path), "")
