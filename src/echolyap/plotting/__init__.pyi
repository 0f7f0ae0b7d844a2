from .style import BLUE as BLUE
from .style import GRAY as GRAY
from .style import RED as RED
from .style import add_top_legend as add_top_legend
from .style import format_parameter_label as format_parameter_label
from .style import make_subplots as make_subplots
from .style import save_figure as save_figure
from .style import use_journal_style as use_journal_style
