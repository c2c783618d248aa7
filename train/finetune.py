"""Fine-tune a Detectron2 Mask R-CNN on COCO data, within a budget of minutes."""

import train
from decal.utils.command import Command, add_selection_options


def main() -> None:
    command = Command("train.finetune", __doc__)
    add = command.add_argument
    add("--data", metavar="DATASET", action="append", help="may be repeated (default: generated)")
    add_selection_options(command, "train")
    add("--val", metavar="DATASET", help="validate on this (default: a few held-out images)")
    add("--out", metavar="DIR", help="a new or empty folder (default: the next runs/NNN)")
    add("--resume", action="store_true", help="go on with --out, or the newest unfinished run")
    add("--minutes", metavar="M", type=float, help="the whole command's wall time (default: 10)")
    add("--iterations", metavar="N", type=int, help="a number of steps, in place of --minutes")
    add("--patience", metavar="N", type=int, help="stop after N validations without a gain")
    add("--device", help="auto, cpu, cuda or cuda:N (default: auto)")
    add("--workers", metavar="N", type=int, help="CPU cores to use (default: all)")
    add("--seed", metavar="N", type=int, help="(default: 0)")
    add(
        "--arch",
        metavar="NAME",
        help="mask_rcnn, faster_rcnn, rpn, yolov3 or ssd (default: mask_rcnn)",
    )
    add("--anchors", metavar="WxH", nargs="+", help="in pixels (default: fitted to the data)")
    add("--backbone", metavar="TIMM_NAME", help="a pretrained timm network")
    add("--zoo", metavar="NAME", help="a Detectron2 zoo model, such as mask_rcnn_R_50_FPN_3x")
    add(
        "--weights", metavar="FILE", help="start from an earlier model, or from zoo weights on disk"
    )
    add(
        "--set",
        metavar=("KEY", "VALUE"),
        nargs=2,
        action="append",
        dest="settings",
        help="change the Detectron2 config, such as SOLVER.BASE_LR 0.001; may be repeated",
    )
    command.run(lambda: train.finetune_detector)


if __name__ == "__main__":
    main()
