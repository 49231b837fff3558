// These share one worker, since starting one costs more than most of their tests.
import './suites/fields.ts';
import './suites/ownership.ts';
import './suites/teams.ts';
import './suites/access.ts';
import './suites/plan.ts';
import './suites/working.ts';
