from .figures import draw_map as draw_map
from .figures import select as select
from .pipeline import fit as fit
from .plots import plot_frequency as plot_frequency
from .plots import plot_origins as plot_origins
from .plots import plot_samples as plot_samples
from .simulation import simulate as simulate
from .tables import export as export
