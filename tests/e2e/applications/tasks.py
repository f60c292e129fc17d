"""A Celery application. Its worker finds the server through $CELERY_URL."""

import os

from celery import Celery


def add(a: int, b: int) -> int:
    return a + b


def total(numbers: list[int]) -> int:
    return sum(numbers)


def make_app(url: str) -> Celery:
    app = Celery("tasks", broker=url, backend=url)
    app.task(name="add")(add)
    app.task(name="total")(total)
    return app


if "CELERY_URL" in os.environ:
    app = make_app(os.environ["CELERY_URL"])
