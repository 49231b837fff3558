/** Fixed, so that a run can be repeated. Another value tries other cases. */
export const SEED = Number(process.env.AUTHLOOM_TEST_SEED ?? 1);
