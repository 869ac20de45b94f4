"""The codec of a project, which is the root object of a `.hopscope` file."""

import numpy as np

from explorer.project import Project
from explorer.project.schema.codec import Codec, StoredFields
from explorer.project.schema.settings import decode_settings
from explorer.views import get_default_settings
from explorer.views.common.scene import Selection


def _encode_project(project: Project) -> StoredFields:
    return {
        "graph": project.graph,
        "view": project.view,
        "settings": project.settings,
        "selection": project.selection.array,
        "runs": project.runs,
        "previous_runs": project.previous_runs,
        "sweep": project.sweep,
        "cross_validations": project.cross_validations,
        "cameras": project.cameras,
        "recommendation": project.recommendation,
    }


def _decode_project(stored: StoredFields) -> Project:
    return Project(
        graph=stored.pop("graph"),
        view=stored.pop("view", "smoothing"),
        settings=decode_settings(stored.pop("settings", {}), get_default_settings()),
        selection=Selection.from_array(stored.pop("selection").astype(np.intp)),
        runs=stored.pop("runs", ()),
        previous_runs=stored.pop("previous_runs", ()),
        sweep=stored.pop("sweep", None),
        cross_validations=stored.pop("cross_validations", ()),
        cameras=stored.pop("cameras", {}),
        recommendation=stored.pop("recommendation", None),
    )


PROJECT_CODEC = Codec("project", Project, _encode_project, _decode_project)
