"""A model behind an OpenAI-compatible server, such as vLLM."""

import os
from collections.abc import Sequence
from typing import Any

import openai
from PIL import Image
from pydantic import BaseModel

from eraselora.formats.photos.write import data_url
from eraselora.values.errors import EraseError
from eraselora.values.scene import Pixels

# Not OPENAI_API_KEY: a key meant for one service must not travel to whatever address is set here.
KEY_VARIABLE = "ERASELORA_API_KEY"
TIMEOUT_SECONDS = 120
RETRIES = 3  # after a timeout, a 429 or a 5xx, with the library's backoff


class ServerChat:
    def __init__(self, model: str, address: str, key_variable: str = KEY_VARIABLE) -> None:
        if not address.startswith(("http://", "https://")):
            raise EraseError("A server's address begins with http:// or https://, and usually ends in /v1.")
        self.model, self._key_variable = model, key_variable
        self._refused: set[str | None] = set()
        key = os.environ.get(key_variable, "").strip() or "none"
        if not (key.isascii() and key.isprintable()):  # the HTTP library's complaint would quote it
            raise EraseError(f"{key_variable} holds characters that no key has; set it again.")
        self.client = openai.OpenAI(
            base_url=address, api_key=key, timeout=TIMEOUT_SECONDS, max_retries=RETRIES
        )

    def ask(
        self,
        pictures: Sequence[Pixels],
        question: str,
        max_tokens: int,
        schema: type[BaseModel] | None = None,
    ) -> str:
        content: list[Any] = [
            {"type": "image_url", "image_url": {"url": data_url(Image.fromarray(picture), "JPEG")}}
            for picture in pictures
        ]
        try:
            completion = self._complete(
                {"max_tokens": max_tokens, "temperature": 0},
                messages=[{"role": "user", "content": [*content, {"type": "text", "text": question}]}],
                response_format=_structured(schema) if schema else openai.omit,
            )
            (choice, *_) = completion.choices
        except (openai.APIError, ValueError, TypeError, AttributeError) as error:
            # Only the error's class is passed on: servers quote a wrong key in their message.
            cause = type(error).__name__ if isinstance(error, openai.APIError) else "no chat completion"
            raise EraseError(
                f"The server of {self.model} did not answer ({cause}); check its address, the models that "
                f"it serves, and {self._key_variable}."
            ) from None
        return choice.message.content or ""

    def _complete(self, wishes: dict[str, Any], **request: Any) -> Any:
        """Models that think first refuse the `wishes`, and are asked without them from then on."""
        options = {name: value for name, value in wishes.items() if name not in self._refused}
        try:
            return self.client.chat.completions.create(model=self.model, **request, **options)
        except openai.BadRequestError as error:
            if error.param not in options:
                raise
            self._refused.add(error.param)
        return self._complete(wishes, **request)


def _structured(schema: type[BaseModel]) -> Any:
    shape = schema.model_json_schema() | {"additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": schema.__name__, "schema": shape, "strict": True}}
