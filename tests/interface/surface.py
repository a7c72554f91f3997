"""Describe the public interface as plain data: names, signatures, flags and JSON keys.

`python tests/interface/surface.py` prints it. At a release, add what is new to `released.json`.
"""

import dataclasses
import inspect
import json
import re

import numpy as np

import unsee
from unsee.cli import _app

RESULT_MEMBERS = {
    *("verdict", "separable", "verify", "project", "split"),
    *("names", "assign", "to_frame", "to_dict"),
}
ESTIMATOR_METHODS = {
    *("fit", "fit_transform", "transform", "plot", "get_feature_names_out", "set_output"),
    *("set_fit_request", "set_transform_request"),
}


def public_objects(module=unsee, prefix=""):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_objects(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def parameters(function):
    """Each parameter as a caller sees it: its position, if it has one, and its default."""
    found = {}
    for position, p in enumerate(inspect.signature(function).parameters.values()):
        if p.name != "self":
            place = p.kind.name.lower()
            place += f" {position}" * (p.kind <= p.POSITIONAL_OR_KEYWORD)
            found[p.name] = place + ("" if p.default is p.empty else f" = {p.default!r}")
    return found


def signatures():
    found = {}
    for name, value in public_objects():
        if inspect.isfunction(value):
            found[name] = parameters(value)
        elif hasattr(value, "fit"):
            found[name] = parameters(value)
            for method in sorted(ESTIMATOR_METHODS.intersection(dir(value))):
                if not method.startswith("set_"):
                    found[f"{name}.{method}"] = parameters(getattr(value, method))
        elif inspect.isclass(value):
            for method in members(value):
                if inspect.isfunction(function := getattr(value, method, None)):
                    found[f"{name}.{method}"] = parameters(function)
    return found


def members(kind):
    """Bases of an error, methods and documented attributes of an estimator, fields of a result."""
    if issubclass(kind, BaseException):
        return [base.__name__ for base in kind.__mro__[1:-2]]
    if hasattr(kind, "fit"):
        documented = re.findall(r"^\s*([a-z]\w*_) : ", kind.__doc__, re.MULTILINE)
        return sorted(ESTIMATOR_METHODS.intersection(dir(kind))) + documented
    if kind is unsee.Audit:
        return [name for name in dir(kind) if not name.startswith("_")]
    is_record = dataclasses.is_dataclass(kind)
    fields = (
        [f.name for f in dataclasses.fields(kind)] if is_record else getattr(kind, "_fields", ())
    )
    fields = [name for name in fields if not name.startswith("_")]
    return [*fields, *sorted(RESULT_MEMBERS.intersection(dir(kind)) - set(fields))]


def names():
    return {name: members(v) if inspect.isclass(v) else [] for name, v in public_objects()}


def flags():
    """For each command, each flag or positional argument, and its default."""
    app, found = _app(), {}
    for command in (name for name in app if not name.startswith("-")):
        found[command] = {}
        shared = {"default_parameter": app.default_parameter}
        for argument in app[command].assemble_argument_collection(**shared):
            if not argument.children:
                default = argument.field_info.default
                setting = "value" if argument.token_count()[0] else "switch"
                if not argument.required:
                    setting += f" = {default}"
                found[command] |= dict.fromkeys(argument.names, setting)
    return found


def key_paths(value, path=""):
    if isinstance(value, list):
        return set().union(*(key_paths(item, path) for item in value))
    if isinstance(value, dict):
        below = (key_paths(item, f"{path}{key}.") for key, item in value.items())
        return {path + key for key in value}.union(*below)
    return set()


def audit_json():
    """The keys of an audit that has every kind of finding, and the names of its probes."""
    Y = np.random.default_rng(0).uniform(size=(210, 2))
    groups, kept = np.digitize(Y[:, 0], [0.3, 0.7]), np.arange(210) % 2
    found = unsee.audit(Y, kept, sensitive_features=groups).to_dict()
    return {"keys": sorted(key_paths(found)), "probes": [p["probe"] for p in found["probes"]]}


def describe():
    return {"names": names(), "signatures": signatures(), "flags": flags(), "json": audit_json()}


if __name__ == "__main__":
    print(json.dumps(describe(), indent=1))
