import datetime

MONDAY = 0
TUESDAY = 1
WEDNESDAY = 2
THURSDAY = 3
FRIDAY = 4
SATURDAY = 5
SUNDAY = 6
day_name = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
day_abbr = [name[:3] for name in day_name]
month_name = (
    " January February March April May June July August September October November December"
).split(" ")
month_abbr = [name[:3] for name in month_name]


def isleap(year: int):
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def weekday(year: int, month: int, day: int):
    # The calendar repeats every 400 years.
    return datetime.date(2000 + year % 400, month, day).weekday()


def monthrange(year: int, month: int):
    first = weekday(year, month, 1)
    return first, 28 + isleap(year) if month == 2 else 30 + (month + month // 8) % 2
