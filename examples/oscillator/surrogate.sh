#!/bin/sh
# A surrogate of a simulator, from start to report: sh surrogate.sh [BUDGET]
set -e

python -c "
import polars, frugalfit
spring = frugalfit.datasets.oscillator(5000)
polars.DataFrame(spring.X, schema=spring.names).write_csv('settings.csv')"

frugalfit init spring.frugal --pool settings.csv --target peak --seed 1
frugalfit run spring.frugal --budget "${1:-300}" --error 0.01 --jobs 2 -- python "$(dirname "$0")/simulate.py"
frugalfit report spring.frugal --error 0.01 --out report.html
