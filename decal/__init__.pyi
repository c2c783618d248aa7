from .data.conversion import convert_dataset as convert_dataset
from .data.dataset import Dataset as Dataset
from .data.formats import load_dataset as load_dataset
from .inference.detections import Detections as Detections
from .inference.detector import Detector as Detector
from .results.prediction import predict_files as predict_files
from .results.widget import browse as browse
from .utils.errors import DecalError as DecalError
