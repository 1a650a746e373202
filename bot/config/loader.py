"""Reading hitl.yaml."""

from pathlib import Path

from pydantic import ValidationError

from bot.errors import OperatorError
from engine.config.root import Config
from engine.validation import explain
from hitl.shared.yaml_file import read_yaml


def load_config(path: Path) -> Config:
    try:
        return Config.model_validate(read_yaml(path))
    except OSError as error:
        raise OperatorError(
            f"cannot read {path}: {error.strerror}; run `hitl init`, or set HITL_CONFIG"
        ) from None
    except ValidationError as error:
        raise OperatorError(f"{path}: {explain(error)}") from None
    except ValueError as error:
        raise OperatorError(str(error)) from None
