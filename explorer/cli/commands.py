"""The commands. Each imports its modules only when it is the one that runs."""

from explorer.cli.command import Command, CommandFlags, Flag

_RESULT_OUTPUT_FLAG = Flag(
    name="out", metavar="FILE", help="A file to write, as for export, such as a project."
)


def _declare_wl_flags() -> CommandFlags:
    from explorer.api.wl import SETTINGS

    sections = {type(group): "color refinement" for group in SETTINGS.groups}
    return CommandFlags(settings=SETTINGS, section_by_group=sections)


def _declare_fields_flags() -> CommandFlags:
    from explorer.api.fields import SETTINGS

    return CommandFlags(
        settings=SETTINGS,
        extra_flags=[Flag(name="out", metavar="FILE.npz", help="Write the tensors to this file.")],
        section_by_group={type(group): "receptive fields" for group in SETTINGS.groups},
    )


def _declare_smooth_flags() -> CommandFlags:
    from explorer.api.smooth import SETTINGS

    return CommandFlags(
        settings=SETTINGS,
        section_by_group={type(group): "filter" for group in SETTINGS.groups},
        section_by_setting={"depth": "model", "alpha": "model"},
    )


def _declare_filters_flags() -> CommandFlags:
    from explorer.api.filters import SETTINGS, FilterScoringSettings
    from explorer.propagation.filter_specs import PropagationSettings

    order_flag = Flag(
        name="order",
        metavar="N",
        section="scoring",
        value_type=int,
        help=(
            f"Score every order from 1 to this one. Default: {FilterScoringSettings.highest_order}."
        ),
    )
    return CommandFlags(
        settings=SETTINGS,
        excluded_settings=("depth", "alpha", "filter", "order", "highest_order"),
        extra_flags=[order_flag],
        section_by_group={FilterScoringSettings: "scoring", PropagationSettings: "filter"},
    )


def _declare_train_flags() -> CommandFlags:
    from explorer.api.train import DEFAULT_GRAPH_MODEL, SETTINGS
    from explorer.cli.training_flags import declare_single_model_flags

    return declare_single_model_flags(SETTINGS, DEFAULT_GRAPH_MODEL, [_RESULT_OUTPUT_FLAG])


def _convert_seeds(values: list[int]) -> int | list[int]:
    """Return one nonzero value as the number of seeds, and any other list as the seeds."""
    if len(values) == 1 and values[0] != 0:
        return values[0]
    return values


def _declare_sweep_flags() -> CommandFlags:
    from explorer.api.sweep import SETTINGS
    from explorer.cli.training_flags import declare_training_flags

    seeds_flag = Flag(
        name="seeds",
        metavar="N",
        section="sweep",
        value_type=int,
        convert_list=_convert_seeds,
        help=f"The number of seeds, or several seeds. Default: {SETTINGS.to_dict()['seeds']}.",
    )
    return declare_training_flags(
        SETTINGS, [_RESULT_OUTPUT_FLAG, seeds_flag], excluded_settings=("depth", "filter", "seeds")
    )


def _declare_diagnose_flags() -> CommandFlags:
    from explorer.api.diagnose import DEFAULT_GRAPH_MODEL, SETTINGS
    from explorer.cli.training_flags import declare_single_model_flags

    return declare_single_model_flags(SETTINGS, DEFAULT_GRAPH_MODEL)


def _declare_recommend_flags() -> CommandFlags:
    from explorer.api.recommend import SETTINGS

    return CommandFlags(
        settings=SETTINGS,
        excluded_settings=SETTINGS.to_dict().keys() - {"minutes", "seed", "device"},
        extra_flags=[_RESULT_OUTPUT_FLAG],
        section_by_group={type(group): "search" for group in SETTINGS.groups},
    )


def _declare_predict_flags() -> CommandFlags:
    weights_flag = Flag(
        name="weights", metavar="FILE", required=True, help="A .weights file or a project."
    )
    output_flag = Flag(name="out", metavar="FILE.csv", help="Write the predictions by node id.")
    return CommandFlags(extra_flags=[weights_flag, output_flag])


def _declare_export_flags() -> CommandFlags:
    from explorer.api.export import SETTINGS
    from explorer.cli.training_flags import declare_training_flags
    from explorer.views import DEFAULT_VIEW_NAME, get_views
    from explorer.views.common.page_layout import ExportSettings

    views = get_views()
    extra_flags = [
        Flag(
            name="out",
            metavar="FILE",
            required=True,
            help="The file to write. Its suffix selects the format.",
        ),
        Flag(
            name="view",
            metavar="NAME",
            choices=list(views),
            help=f"One of {', '.join(views)}. Default: {DEFAULT_VIEW_NAME}, or a project's view.",
        ),
        Flag(
            name="data",
            metavar="figure|nodes",
            choices=("figure", "nodes"),
            help="The content of a CSV file. Default: figure.",
        ),
        Flag(name="node", metavar="ID", help="The id or name of the node to select."),
    ]
    view_names_by_group: dict[type, list[str]] = {}
    for view in views.values():
        for group in view.settings:
            view_names_by_group.setdefault(type(group), []).append(view.name)
    sections = {
        group_type: f"view {names[0]}" if len(names) == 1 else "several views"
        for group_type, names in view_names_by_group.items()
    }
    sections[ExportSettings] = "page"
    return declare_training_flags(SETTINGS, extra_flags, section_by_group=sections)


COMMANDS = {
    command.name: command
    for command in (
        Command(name="info", summary="count nodes, edges and labels, and list the import notes"),
        Command(
            name="wl",
            summary="run Weisfeiler-Lehman color refinement",
            declare_flags=_declare_wl_flags,
        ),
        Command(
            name="fields",
            summary="build PATCHY-SAN's receptive fields",
            declare_flags=_declare_fields_flags,
        ),
        Command(
            name="smooth",
            summary="measure over-smoothing by depth, without weights",
            declare_flags=_declare_smooth_flags,
        ),
        Command(
            name="filters",
            summary="score graph filters by class separation, without training",
            declare_flags=_declare_filters_flags,
        ),
        Command(name="train", summary="train a model", declare_flags=_declare_train_flags),
        Command(
            name="sweep",
            summary="train models at many depths, filters and seeds",
            declare_flags=_declare_sweep_flags,
        ),
        Command(
            name="diagnose",
            summary="report why a model fails, and on which nodes",
            declare_flags=_declare_diagnose_flags,
        ),
        Command(
            name="recommend",
            summary="search for the model, depth and filter that suit a graph",
            declare_flags=_declare_recommend_flags,
        ),
        Command(
            name="predict",
            summary="apply a trained model to a graph with the same columns",
            declare_flags=_declare_predict_flags,
        ),
        Command(
            name="export",
            summary="write a figure, an animation, a table, a model or a project",
            declare_flags=_declare_export_flags,
        ),
    )
}
