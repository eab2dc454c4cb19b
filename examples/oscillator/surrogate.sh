#!/bin/sh
# A polynomial surrogate of a simulator, from start to report: sh surrogate.sh [BUDGET] [DEGREE]
set -e

python -c "
import polars, frugalfit
spring = frugalfit.datasets.oscillator(5000)
polars.DataFrame(spring.X, schema=spring.names).write_csv('settings.csv')"

frugalfit init spring.frugal --pool settings.csv --target peak --degree "${2:-6}" --seed 1
frugalfit run spring.frugal --budget "${1:-300}" --epsilon 0.1 --jobs 2 -- python "$(dirname "$0")/simulate.py"
frugalfit report spring.frugal --out report.html
