"""`decon reporters`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.planning.options import AtlasViewOptions
from decon.views.terminal import print_table

_CREDIT = "Imaged by Murray et al. 2012, Mace et al. 2013 and Packer et al. 2019."


def command(
    name: str | None = None, /, *, options: Annotated[AtlasViewOptions | None, FLAGS] = None
) -> None:
    """List the built-in reporters, or draw one on the lineage tree.

    Parameters
    ----------
    name
        The reporter to draw, such as elt-2.
    """
    from decon_storage.files import shown

    chosen = given(options)
    if name is None:
        table = decon.reporters(**chosen)
        print_table(list(table.columns), table.itertuples(index=False))
        print(f"Numbers are cells, of 1,341. {_CREDIT}")
    else:
        chosen.setdefault("out", f"{name.partition(':')[0]}.png")
        decon.reporters(name, **chosen)
    if "out" in chosen:
        print(f"Wrote {shown(chosen['out'])}")
