// The effects that need nothing of the target cluster, so that a silent one holds none of them up.
import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import type { HomeSteps } from '../../src/api/authstack/steps.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { exclusively } from '../../src/clients/step.ts';
import { builtConfigsIn, changeTo } from '../../src/plan/authstack/provider-configs.ts';
import { otherUser } from '../../src/plan/authstack/site.ts';
import { load, type Effects } from '../core/module.ts';
import { crdOutdated, recordStatus, takeOwnership } from '../core/ownership.ts';
import { observe, type Clients } from './observe.ts';

export function homeEffects(clients: Clients): Effects<HomeSteps> {
  const { kube } = clients;
  return {
    claimSite: (ref, site) =>
      exclusively('the sites of AuthStacks', async () => {
        const before = await load<AuthStack>(kube, AUTH_STACK, ref);
        const object = { ...before };
        const isFree = async (): Promise<boolean> => !otherUser(before, site, await kube.list(AUTH_STACK));
        // The next plan names the other stack.
        if (!(await isFree())) throw superseded();
        await takeOwnership({
          async record() {
            if (!(await recordStatus(kube, AUTH_STACK, object, { site }))) throw crdOutdated(AUTH_STACK);
          },
          withdraw: () => recordStatus(kube, AUTH_STACK, object, { site: before.status?.site }),
          verify: isFree,
        });
      }),

    async restrictProviderConfigs(ref, { target }) {
      const { config, change } = await observe(clients, await load(kube, AUTH_STACK, ref), (seen) => {
        const config = builtConfigsIn(seen).find((one) => describe(one.type, one) === target);
        return { config, change: config && changeTo(seen, config) };
      });
      if (!config || !change) return;
      if (change === 'delete') return kube.delete(config.type, config.object.metadata);
      // With a patch, since an apply would leave a list that kubectl has set too.
      await kube.patch(config.type, config, { metadata: { annotations: change } });
    },
  };
}
