"""A made-up fleet, in the shape of the trucking tutorial's files."""

import random

import polars as pl

MONTHS = [f"{month}{year}" for year in (25, 26) for month in ("jan", "apr", "jul", "oct")]
UNPIVOT = ",\n  ".join(f"'{month}', {month}_miles, {month}_gas" for month in MONTHS)
CREATE_MILEAGE = f"""CREATE TABLE truckmileage STORED AS ORC AS
SELECT truckid, driverid, rdate, miles, gas, miles / gas AS mpg
FROM trucks LATERAL VIEW stack({len(MONTHS)},
  {UNPIVOT}) months AS rdate, miles, gas;"""


def write_files(folder, count=40):
    """Write trucks.csv and geolocation.csv, and return the trucks."""
    chance = random.Random(7)
    trucks = pl.DataFrame(
        {"driverid": f"D{n:02}", "truckid": f"T{n:02}", "model": chance.choice(["Bison", "Condor", "Mule", "Yak"])}
        | {f"{month}_miles": chance.randint(8000, 15000) for month in MONTHS}
        | {f"{month}_gas": chance.randint(1700, 2900) for month in MONTHS}
        for n in range(1, count + 1)
    )
    events = pl.DataFrame(
        {
            "truckid": f"T{(n := chance.randint(1, count)):02}",
            "driverid": f"D{n:02}",
            "event": chance.choices(["normal", "overspeed", "hard brake", "lane drift"], [12, 2, 1, 1])[0],
            "city": chance.choice(["Ashford", "Brill", "Corby", "Dunmore", "Elgin"]),
            "velocity": chance.randint(0, 90),
        }
        for _ in range(2000)
    )
    trucks.write_csv(folder / "trucks.csv")
    events.write_csv(folder / "geolocation.csv")
    return trucks
