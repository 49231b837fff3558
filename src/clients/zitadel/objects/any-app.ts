// What the three kinds of app have in common.
import { AppState, type App } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import { retry, stall } from '../../../api/problem.ts';
import type { Values } from '../../../api/provider/fields.ts';
import { hasReason } from '../../kube/errors.ts';
import { appNamed, deleteApp, readApp, renameApp, type AppAt } from '../apps.ts';
import { appsOf, requireProject, type InProject } from '../in-project.ts';
import type { Zitadel } from '../zitadel.ts';
import type { At, Calls, Found } from './calls.ts';
import { oneOrListed, unlessGoneFrom } from './services.ts';

interface LoginVersion {
  loginV1?: boolean;
  loginV2?: { baseUri?: string };
}

type AppValues = InProject & { name?: string; loginVersion?: LoginVersion };
type Config = 'oidcConfig' | 'apiConfig' | 'samlConfig';
type Update<V> = NonNullable<Calls<V>['update']>;

export const appAt = ({ orgId, projectId, id }: At<InProject>): AppAt => ({ orgId, projectId, appId: id });

/** In Zitadel's messages the first login is an empty message and no flag. */
export const loginVersionJson = ({ loginVersion: { loginV1, loginV2 } = {} }: AppValues): Values => ({
  loginVersion: loginV1 ? { loginV1: {} } : loginV2 && { loginV2 },
});

function loginVersionOf({ oidcConfig, samlConfig }: App): LoginVersion | undefined {
  const { loginV1, loginV2 } = (oidcConfig ?? samlConfig)?.loginVersion ?? {};
  return loginV1 ? { loginV1: true } : loginV2 && { loginV2: { baseUri: loginV2.baseUri ?? '' } };
}

interface AppType<V, C extends Config> {
  config: C;
  read(config: NonNullable<App[C]>, zitadel: Zitadel, at: AppAt): Found<V> | Promise<Found<V>>;
  /** Writes all but the name. */
  configure: Update<V>;
}

export function appCalls<V extends AppValues, C extends Config>(
  type: AppType<V, C>,
): Omit<Calls<V>, 'create'> {
  return {
    unique: true,
    async get(zitadel, at) {
      const read = oneOrListed(zitadel, `apps of ${at.orgId} ${at.projectId}`, {
        one: () => readApp(zitadel, appAt(at)),
        all: () => appsOf(zitadel, at),
        is: ({ id }) => id === at.id,
      });
      const app = await unlessGoneFrom(zitadel, at, read);
      if (!app) return undefined;
      const config = app[type.config];
      if (!config)
        throw stall(
          'Conflict',
          `App ${app.name} is of another type. Use the kind that fits it, or correct the external name.`,
        );
      const { values, details } = await type.read(config, zitadel, appAt(at));
      const { orgId, projectId } = at;
      return {
        values: { ...values, orgId, projectId, name: app.name, loginVersion: loginVersionOf(app) },
        details,
        sequence: app.details?.sequence.toString(),
        trouble:
          app.state === AppState.APP_STATE_INACTIVE
            ? 'It was deactivated. Reactivate it in Zitadel.'
            : undefined,
      };
    },
    similar: async (zitadel, wanted) => [(await appNamed(zitadel, wanted, wanted.name)) ?? []].flat(),
    async check(zitadel, wanted, found) {
      if (wanted.loginVersion?.loginV1 && wanted.loginVersion.loginV2)
        throw stall('InvalidSpec', 'forProvider.loginVersion has both loginV1 and loginV2. Remove one.');
      if (!found) await requireProject(zitadel, wanted);
    },
    async update(zitadel, wanted, change) {
      if (change.changed.includes('name')) await renameApp(zitadel, appAt(wanted), wanted.name);
      if (change.changed.some((field) => field !== 'name')) await type.configure(zitadel, wanted, change);
    },
    delete: (zitadel, at) =>
      deleteApp(zitadel, appAt(at)).catch((error: unknown) => {
        if (!hasReason(error, 'ZitadelPermissionDenied')) throw error;
        const message = `The account of the ProviderConfig may not delete app ${at.name}: in Zitadel, ORG_OWNER is not enough for that. Make it PROJECT_OWNER of project ${at.projectId}.`;
        throw retry('ZitadelPermissionDenied', message);
      }),
    list: {
      in: 'projectId',
      all: async (zitadel, { orgId, projectId }) =>
        (await appsOf(zitadel, { orgId, projectId }))
          .filter((app) => app[type.config])
          .map(({ id }) => ({ id, orgId, projectId }) as At<V>),
    },
  };
}
