from .calibrating import calibrate as calibrate
from .hits import regions as regions
from .kernel import fit as fit
from .options import Options as Options
from .pipeline import scan as scan
from .simulation import simulate_cohort as simulate_cohort
from .tables import export as export
