import time

from train.engine.schedule import Clock, Schedule, lr_multiplier


def test_the_schedule_ends_with_the_minutes(monkeypatch):
    now = 8.0  # What starting up has cost.
    monkeypatch.setattr(time, "monotonic", lambda: now)
    schedule = Schedule(seconds=100, iterations=None)
    clock, multipliers = Clock(schedule, started=0), []
    clock.reserve = 4
    while not schedule.is_finished:
        multipliers.append(lr_multiplier(schedule))
        now += 0.2 if now < 50 else 0.5
        schedule.progress, schedule.step = clock.advance(), schedule.step + 1
    assert 95 <= now <= 96
    assert multipliers[0] < 0.05 < max(multipliers) == 1
    assert multipliers[-1] < 0.03
