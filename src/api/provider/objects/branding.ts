// The fields of the two label policies.
import { file, flag, text, type Field, type Fields } from '../fields.ts';

/** The files, each with the field that reports its address. */
export const ASSETS = {
  logo: { url: 'logoUrl', what: 'logo' },
  logoDark: { url: 'logoUrlDark', what: 'logo of the dark theme' },
  icon: { url: 'iconUrl', what: 'icon' },
  iconDark: { url: 'iconUrlDark', what: 'icon of the dark theme' },
  font: { url: 'fontUrl', what: 'font' },
};

export type Asset = keyof typeof ASSETS;

const colours = (name: string, what: string, light: string, dark: string): Fields => ({
  [`${name}Color`]: text(`The colour of ${what}, such as \`${light}\`.`, { preset: light }),
  [`${name}ColorDark`]: text('The same in the dark theme.', { preset: dark }),
});

const assetFields = Object.entries(ASSETS).flatMap(([name, { what }]): [string, Field][] => [
  [name, file(`The ${what}, of at most 512 KiB.`)],
  [
    `${name}Path`,
    text(`A file in Crossplane's pod, which is never read. Use ${name}From.`, { unread: true }),
  ],
  [`${name}Hash`, text(`A change asks for a new upload, which needs ${name}From.`, { unread: true })],
]);

export const BRANDING: Fields = {
  setActive: flag('Show it to people. Without this, only the preview in the console changes.', {
    view: true,
  }),
  ...colours('primary', 'buttons and links', '#5469d4', '#2073c4'),
  ...colours('background', 'the page', '#fafafa', '#111827'),
  ...colours('warn', 'warnings', '#cd3d56', '#ff3b5b'),
  ...colours('font', 'text', '#000000', '#ffffff'),
  themeMode: {
    ...text('The theme. With AUTO, people choose.', {
      filledIn: true,
      preset: 'THEME_MODE_AUTO',
      canonical: (mode) => mode.replace('UNSPECIFIED', 'AUTO'),
    }),
    choices: ['UNSPECIFIED', 'AUTO', 'DARK', 'LIGHT'].map((mode) => `THEME_MODE_${mode}`),
  },
  hideLoginNameSuffix: flag("Leave the organization's domain out of the login names that are shown."),
  disableWatermark: flag("Leave out Zitadel's own mark."),
  ...Object.fromEntries(assetFields),
};

export const BRANDING_URLS: Fields = Object.fromEntries(
  Object.values(ASSETS).map(({ url, what }) => [url, text(`Where the ${what} is served.`)]),
);
