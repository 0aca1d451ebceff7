"""An ONNX graph for a BERT or XLM-RoBERTa encoder whose publisher ships only its weights."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]

_TYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
_FIRST_POSITION = {"bert": 0, "xlm-roberta": 2}


class Bert:
    """The vocabulary is most of such a model, so it stays on disk and is looked up outside the graph."""

    def __init__(self, config: dict[str, Any], weights: Path) -> None:
        kind = config.get("model_type")
        if kind not in _FIRST_POSITION or config.get("hidden_act") != "gelu":
            raise ValueError(f"it has no ONNX file, and {kind} models cannot be run without one")
        self._config = config
        self._weights = _map(weights)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def inputs(self, ids: Array, types: Array) -> dict[str, Array]:
        positions = np.arange(ids.shape[1]) + _FIRST_POSITION[self._config["model_type"]]
        rows = {"word": ids, "position": positions, "token_type": types}
        parts = [self._weights[f"embeddings.{name}_embeddings.weight"][row] for name, row in rows.items()]
        return {"tokens": np.asarray(sum(part.astype(np.float32) for part in parts))}

    def graph(self) -> bytes:
        """Gives a vector for each token or, if the model has a classifier, its scores."""
        state = self._norm("tokens", "embeddings.LayerNorm")
        for number in range(self._config["num_hidden_layers"]):
            state = self._layer(state, f"encoder.layer.{number}")
        for hidden, last in (("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj")):
            if f"{last}.weight" in self._weights:
                first = self._node("Gather", state, self._constant(np.array(0)), axis=1)
                state = self._dense(self._node("Tanh", self._dense(first, hidden)), last)
        shape: list[int | str] = [1, "length", self._config["hidden_size"]]
        source = onnx.helper.make_tensor_value_info("tokens", onnx.TensorProto.FLOAT, shape)
        result = onnx.helper.make_tensor_value_info(state, onnx.TensorProto.FLOAT, None)
        graph = onnx.helper.make_graph(self._nodes, "encoder", [source], [result], self._constants)
        self._nodes, self._constants = [], []
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 23)], ir_version=11)
        return bytes(model.SerializeToString())

    def _layer(self, state: str, name: str) -> str:
        heads = self._config["num_attention_heads"]
        views = [self._dense(state, f"{name}.attention.self.{view}") for view in ("query", "key", "value")]
        attended = self._node("Attention", *views, q_num_heads=heads, kv_num_heads=heads)
        state = self._merge(state, attended, f"{name}.attention.output")
        widened = self._node("Gelu", self._dense(state, f"{name}.intermediate.dense"))
        return self._merge(state, widened, f"{name}.output")

    def _merge(self, state: str, update: str, name: str) -> str:
        return self._norm(self._node("Add", state, self._dense(update, f"{name}.dense")), f"{name}.LayerNorm")

    def _dense(self, state: str, name: str) -> str:
        product = self._node("MatMul", state, self._weight(f"{name}.weight"))
        return self._node("Add", product, self._weight(f"{name}.bias"))

    def _norm(self, state: str, name: str) -> str:
        scale, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self._node("LayerNormalization", state, scale, bias, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str) -> str:
        return self._constant(np.ascontiguousarray(self._weights[name].T, np.float32))

    def _constant(self, values: Array) -> str:
        self._constants.append(onnx.numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"node{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output


def _map(path: Path) -> dict[str, Array]:
    """The tensors of a safetensors file, mapped rather than read."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if entry.get("dtype") in _TYPES:
            values = data[start:][slice(*entry["data_offsets"])].view(_TYPES[entry["dtype"]])
            tensors[name.removeprefix("bert.").removeprefix("roberta.")] = values.reshape(entry["shape"])
    return tensors
