"""What a finished run leaves to look at."""


def test_training_leaves_a_picture_of_its_curves(project):
    assert (project / "runs/001/curves.png").stat().st_size > 10_000
