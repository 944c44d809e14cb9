import numpy as np
import pytest
import safetensors.numpy

from leadtime_models import CheckpointError, TrainingError, dumps, loads, train
from tests.models.planted import curved, fit


@pytest.fixture(scope="module")
def saved():
    model = fit(curved(100), training={"epochs": 1})
    model.reading = {"decimal": "comma"}
    return dumps(model)


def test_it_is_a_plain_safetensors_file_that_keeps_how_the_table_was_spelt(saved):
    assert safetensors.numpy.load(saved)["predictor/network/head/weight"].shape == (32, 1)
    assert loads(saved).reading == {"decimal": "comma"}


@pytest.mark.parametrize("kept", [0, 7, 100, -1])
def test_one_cut_short_is_refused(saved, kept):
    with pytest.raises(CheckpointError, match="cut short"):
        loads(saved[:kept])


def test_a_changed_weight_or_description_is_refused(saved):
    for damaged in (saved[:-40] + bytes([saved[-40] ^ 1]) + saved[-39:], saved.replace(b"comma", b"point")):
        with pytest.raises(CheckpointError, match="checksum"):
            loads(damaged)


def test_another_programs_file_a_later_format_and_a_huge_file_are_refused(saved):
    with pytest.raises(CheckpointError, match="not a Leadtime checkpoint"):
        loads(safetensors.numpy.save({"weight": np.zeros(2)}))
    with pytest.raises(CheckpointError, match="limit"):
        loads(saved, most_bytes=100)
    with pytest.raises(CheckpointError, match="Upgrade"):
        loads(saved.replace(b'"leadtime_format":"2"', b'"leadtime_format":"9"'))


@pytest.mark.parametrize("weight", [np.zeros((5, 1)), np.zeros((32, 3)), np.full((32, 1), np.nan)])
def test_weights_that_do_not_fit_are_refused_despite_a_good_checksum(saved, weight):
    model = loads(saved)
    network = model.predictor.network
    network.head = network.head._replace(weight=weight)
    with pytest.raises(CheckpointError, match="shapes"):
        loads(dumps(model))


def test_categories_too_large_for_a_checkpoint_fail_with_the_mend(saved):
    model = loads(saved)
    model.last_values.names[0] = "x" * 100_000_000
    with pytest.raises(TrainingError, match="free text"):
        dumps(model)


def test_a_refit_that_could_not_be_loaded_makes_no_model():
    frame = curved(60).assign(weight=[1e-300] * 48 + [1e99] * 12)
    spec = {"target": "y", "weight": "weight", "estimator": {"kind": "linear"}}
    with np.errstate(all="ignore"), pytest.raises(TrainingError, match="not finite"):
        train(frame, spec, threads=1)


@pytest.mark.parametrize(
    "header",
    [
        b"[]",
        b'{"__metadata__":{"leadtime_format":2}}',
        b'{"a":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}}',
        b'{"a":{"dtype":"U8","shape":[5],"data_offsets":[0,4]}}',
        b'{"a":{"dtype":"U8","shape":[3],"data_offsets":[0,3]}}',
        b'{"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]},'
        b'"b":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}}',
    ],
)
def test_a_header_that_does_not_describe_its_tensors_is_refused(header):
    with pytest.raises(CheckpointError, match="not a safetensors file"):
        loads(len(header).to_bytes(8, "little") + header + b"1234")
