"""A trained network together with all that turns raw features into its inputs."""

import logging
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from redescent.data.datasets import EventSelection, JetSelection
from redescent.errors import InputError
from redescent.tasks.hep.arithmetic import arithmetic
from redescent.tasks.hep.learner import Learner

# The network is given about so many values of its width at once, which stay in a CPU's cache.
VALUES_AT_ONCE = 2**18
# Beyond this, an exported network differs by a wrong translation and not by rounding.
EXPORT_TOLERANCE = 1e-3


class Deployed(nn.Module):
    """From (events, features), or from (jets, slots, features) and a mask, to (rows, outputs)."""

    mean: Tensor
    scale: Tensor
    markers: Tensor
    is_logarithmic: Tensor

    def __init__(self, learner: Learner, selection: EventSelection | JetSelection) -> None:
        super().__init__()
        self.network, self.on_jets = learner.network.as_module().cpu(), selection.kind == "jets"
        self.target = None if learner.labels else [*map(float, learner.target_scaling)]
        markers = [selection.markers(name) for name in selection.features]
        # NaN equals nothing, and so can fill the table.
        table = np.full((max(1, *map(len, markers)), len(markers)), np.nan, np.float32)
        for column, own in zip(table.T, markers, strict=True):
            column[: len(own)] = own
        is_logarithmic = np.array(selection.features) == "pt"
        buffers = {"markers": table, "is_logarithmic": is_logarithmic}
        for name, values in (learner.input_scaling._asdict() | buffers).items():
            self.register_buffer(name, torch.from_numpy(values))

    def _standardised(self, values: Tensor, is_missing: Tensor) -> Tensor:
        return torch.where(is_missing, 0, ((values.double() - self.mean) * self.scale).float())

    def _on_events(self, features: Tensor) -> Any:
        is_missing = features.isnan()
        for markers in self.markers:
            is_missing = is_missing | (features == markers)
        return self.network(self._standardised(features, is_missing)).reshape(features.shape[0], -1)

    def _on_jets(self, tracks: Tensor, mask: Tensor) -> Tensor:
        """A jet that training would have left out gets NaN."""
        tracks = torch.where(self.is_logarithmic, tracks.log(), tracks)
        is_unknown = ~tracks.isfinite()
        outputs = self.network(self._standardised(tracks, is_unknown | ~mask[..., None]), mask)
        is_broken = (is_unknown.any(2) & mask).any(1) | ~mask.any(1)
        return torch.where(is_broken[:, None], torch.nan, outputs.reshape(mask.shape[0], -1))

    def forward(self, features: Tensor, mask: Tensor | None = None) -> Tensor:
        outputs = self._on_events(features) if mask is None else self._on_jets(features, mask)
        # In single precision, the probabilities of a confident network would tie at 1.
        if self.target is None:
            return torch.softmax(outputs.double(), 1)
        mean, scale = torch.tensor(self.target, dtype=torch.float64)
        prediction: Tensor = outputs.double() / scale + mean
        return prediction.exp() if self.on_jets else prediction


class Predictor:
    def __init__(self, learner: Learner, selection: EventSelection | JetSelection) -> None:
        self.module, self.width = Deployed(learner, selection).eval(), learner.settings.width

    def scores(self, *inputs: NDArray[Any]) -> NDArray[np.float64]:
        """From what `readers.raw_inputs` gives to (rows, outputs)."""
        n_slots = inputs[0].shape[1] if self.module.on_jets else 1
        n_rows = max(16, max(256, VALUES_AT_ONCE // self.width) // n_slots)
        blocks = zip(*(torch.split(torch.from_numpy(part), n_rows) for part in inputs), strict=True)
        with arithmetic("float32", torch.no_grad()):
            return torch.cat([self.module(*block) for block in blocks]).numpy()

    def _example(self, n_rows: int, n_slots: int) -> dict[str, NDArray[Any]]:
        """Made-up inputs in the range of the training set."""
        module, rng = self.module, np.random.default_rng(0)
        spread = np.divide(1, scale := module.scale.numpy(), out=scale * 0, where=scale > 0)
        shape = (n_rows, n_slots, len(scale)) if module.on_jets else (n_rows, len(scale))
        values = rng.normal(module.mean.numpy(), spread, shape).astype(np.float32)
        if not module.on_jets:
            return {
                "features": np.where(rng.random(shape) < 0.1, module.markers[0].numpy(), values)
            }
        np.exp(values, out=values, where=module.is_logarithmic.numpy())
        return {
            "tracks": values,
            "mask": np.arange(n_slots) <= np.arange(n_rows)[:, None] % n_slots,
        }

    def export(self, metadata: Mapping[str, str]) -> bytes:
        """The ONNX file. It is tried in onnxruntime, on other sizes than it was traced with."""
        import onnxruntime

        example = self._example(3, 5)
        axes = dict(enumerate(["jets", "slots"] if self.module.on_jets else ["events"]))
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        try:
            with warnings.catch_warnings(action="ignore"):
                program = torch.onnx.export(
                    self.module,
                    tuple(map(torch.from_numpy, example.values())),
                    input_names=[*example],
                    output_names=["scores" if self.module.target is None else "prediction"],
                    dynamic_shapes=[axes] * len(example),
                    dynamo=True,
                    verbose=False,
                )
        except torch.onnx.OnnxExporterError as error:
            cause = " ".join(str(error.__cause__ or error).split())[:400]
            raise InputError(
                f"model: PyTorch cannot export this network to ONNX. {cause}"
            ) from None
        assert program
        program.model.metadata_props.update(metadata)
        # These hold stack traces, with the paths of this machine.
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()
        content: bytes = program.model_proto.SerializeToString()

        example = self._example(200, 7)
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        (found,), expected = session.run(None, example), self.scores(*example.values())
        spread = 1 / self.module.target[1] if self.module.target else 1
        if not np.allclose(found, expected, EXPORT_TOLERANCE, EXPORT_TOLERANCE * spread):
            raise InputError(
                "model: in ONNX this network gives other outputs, so no file is written. Does it "
                "draw random numbers in `eval` mode?"
            )
        return content
