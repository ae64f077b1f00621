from .trajectories import Flow as Flow
from .trajectories import flow as flow
