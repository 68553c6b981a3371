"""Which field of some genotype files is read: calls, or one of the forms of likelihoods."""

from collections.abc import Sequence

from ..deploy.errors import InputError
from .reading import Reading
from .source import Field, Source

_MEANINGS = {
    "GT": "the calls",
    "PL": "likelihoods",
    "GL": "likelihoods",
    "GP": "posterior probabilities, with their prior divided out",
    "AD": "read depths, with an error rate of {read_error:g}",
}


def choose_field(sources: Sequence[Source], reading: Reading) -> Field:
    """One for all the files."""
    field = sources[0].best_field() if reading.field == "auto" else Field(reading.field)
    if field.masked and not all(field.name in source.fields for source in sources):
        field = Field()
    for source in sources:
        if field.name not in source.fields:
            raise InputError(f"{source.files[0]} has no {field.name} to read; it has {', '.join(source.fields)}")
    if field.name != "AD":
        reading.refuse(["read_error"], f"is for read depths (--field AD), and {field.name} is being read")
    return field._replace(read_error=float(reading.read_error))


def describe_field(field: Field, source: Source) -> list[str]:
    """A line for summaries, unless calls are all that the file has."""
    if list(source.fields) == ["GT"]:
        return []
    note = f"Field: {field.name} ({_MEANINGS[field.name].format(read_error=field.read_error)})"
    if field.masked:
        note += f", except where GT is missing; --field {field.name} reads those too, and --field GT only the calls"
    elif field.name == "GT":
        note += f"; --field {source.fields[0]} would allow for their uncertainty"
    return [note]
