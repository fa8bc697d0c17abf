// `tsc --target es2020 --sourceMap cart.ts` made cart.js and cart.js.map.
interface Item {
  price: number;
}

class Cart {
  constructor(private readonly items: Item[]) {}

  total(ready: () => void): number {
    return this.items.map((item: Item) => spin(item.price, ready))[0];
  }
}

function spin(value: number, ready: () => void): number {
  ready();
  while (value !== 2) value ^= 3;
  return value;
}

new Cart([{ price: 0 }]).total(() => console.log("ready"));
